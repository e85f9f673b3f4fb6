#include "clients/kafka_membership.h"

#include <librdkafka/rdkafka.h>

#include "clients/owned.h"

namespace binwake::clients {

KafkaProperties for_membership(KafkaProperties properties, const std::string& group) {
  properties["group.id"] = group;
  properties["enable.auto.commit"] = "false";
  properties["enable.auto.offset.store"] = "false";
  properties["enabled_events"] = std::to_string(RD_KAFKA_EVENT_REBALANCE | RD_KAFKA_EVENT_ERROR);
  properties.erase("group.protocol");
  properties.insert({{"heartbeat.interval.ms", "500"}, {"topic.metadata.refresh.interval.ms", "2000"}});
  return properties;
}

void subscribe(const KafkaClient& client, const std::vector<std::string>& topics) {
  const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list(
      rd_kafka_topic_partition_list_new(static_cast<int>(topics.size())));
  for (const std::string& topic : topics)
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
  if (const int code = rd_kafka_subscribe(client.handle(), list.get())) client.fail("join a group", code);
}

void leave_group(const KafkaClient& client, rd_kafka_queue_t* events) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> error(rd_kafka_consumer_close_queue(client.handle(), events));
  while (!error && rd_kafka_consumer_closed(client.handle()) == 0 && std::chrono::steady_clock::now() < deadline) {
    const Owned<rd_kafka_event_t, rd_kafka_event_destroy> event(rd_kafka_queue_poll(events, 5));
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_REBALANCE) rd_kafka_assign(client.handle(), nullptr);
  }
}

}  // namespace binwake::clients
