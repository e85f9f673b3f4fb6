#include "clients/kafka_admin.h"

#include <librdkafka/rdkafka.h>

#include <array>
#include <span>

#include "base/errors.h"
#include "clients/owned.h"

namespace binwake::clients {
namespace {

using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;

// Sends one admin request through `send(options, queue)` and returns its reply.
template <typename Send>
Event request(const KafkaClient& client, std::string_view action, const Send& send) {
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(client.handle()));
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client.handle(), RD_KAFKA_ADMIN_OP_ANY));
  send(options.get(), queue.get());
  Event reply;
  const int code = client.ask(action, [&](int timeout_ms) {
    if (!reply) reply.reset(rd_kafka_queue_poll(queue.get(), timeout_ms));
    return reply ? rd_kafka_event_error(reply.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  });
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client.fail(action, code, rd_kafka_event_error_string(reply.get()));
  return reply;
}

int look_up(const KafkaClient& client, const std::string& topic, int timeout_ms, int& partitions) {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(
      rd_kafka_topic_new(client.handle(), topic.c_str(), nullptr));
  if (!handle) return rd_kafka_last_error();
  const rd_kafka_metadata_t* answer = nullptr;
  const rd_kafka_resp_err_t code = rd_kafka_metadata(client.handle(), 0, handle.get(), &answer, timeout_ms);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  if (metadata->topic_cnt != 1) return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  partitions = metadata->topics[0].partition_cnt;
  return metadata->topics[0].err;
}

}  // namespace

std::optional<int> partition_count(const KafkaClient& client, const std::string& topic) {
  const std::string action = "look up topic " + topic;
  int partitions = 0;
  const int code = client.ask(action, [&](int timeout_ms) { return look_up(client, topic, timeout_ms, partitions); });
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return std::nullopt;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client.fail(action, code);
  return partitions;
}

int create_topic(const KafkaClient& client, const std::string& topic, const TopicSpec& spec) {
  const std::string action = "create topic " + topic;
  std::array<char, 256> problem{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted(
      rd_kafka_NewTopic_new(topic.c_str(), spec.partitions, spec.replication, problem.data(), problem.size()));
  if (!wanted) client.fail(action, RD_KAFKA_RESP_ERR_INVALID_CONFIG, problem.data());
  for (const auto& [name, value] : spec.settings) {
    rd_kafka_NewTopic_set_config(wanted.get(), name.c_str(), value.c_str());
  }
  const Event reply = request(client, action, [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_NewTopic_t* list = wanted.get();
    rd_kafka_CreateTopics(client.handle(), &list, 1, options, queue);
  });
  size_t count = 0;
  const rd_kafka_topic_result_t** results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply.get()), &count);
  for (const rd_kafka_topic_result_t* result : std::span(results, count)) {
    const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
      client.fail(action, code, rd_kafka_topic_result_error_string(result));
    }
  }

  // Brokers learn of the topic a moment after the controller has made it.
  int partitions = 0;
  const int code = client.ask(action, [&](int timeout_ms) -> int {
    const int found = look_up(client, topic, timeout_ms, partitions);
    return found == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : found;
  });
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client.fail(action, code);
  // And each partition's leader later still. A record that came too early would cost its whole transaction.
  for (int partition = 0; partition < partitions; ++partition) {
    client.ask(action, [&](int timeout_ms) {
      int64_t offset = 0;
      return rd_kafka_query_watermark_offsets(client.handle(), topic.c_str(), partition, &offset, &offset, timeout_ms);
    });
  }
  return partitions;
}

std::map<std::string, std::string> topic_settings(const KafkaClient& client, const std::string& topic) {
  const std::string action = "read the settings of topic " + topic;
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> wanted(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const Event reply = request(client, action, [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_ConfigResource_t* list = wanted.get();
    rd_kafka_DescribeConfigs(client.handle(), &list, 1, options, queue);
  });
  std::map<std::string, std::string> settings;
  size_t count = 0;
  const rd_kafka_ConfigResource_t** results =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(reply.get()), &count);
  for (const rd_kafka_ConfigResource_t* result : std::span(results, count)) {
    const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(result);
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) break;
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client.fail(action, code);
    size_t entry_count = 0;
    const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(result, &entry_count);
    for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, entry_count)) {
      if (const char* value = rd_kafka_ConfigEntry_value(entry)) settings[rd_kafka_ConfigEntry_name(entry)] = value;
    }
  }
  return settings;
}

}  // namespace binwake::clients
