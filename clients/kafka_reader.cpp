#include "clients/kafka_reader.h"

#include <librdkafka/rdkafka.h>

#include "base/errors.h"
#include "clients/owned.h"

namespace binwake::clients {
namespace {

KafkaProperties for_reading(KafkaProperties properties, KafkaReader::Isolation isolation) {
  properties["isolation.level"] =
      isolation == KafkaReader::Isolation::committed ? "read_committed" : "read_uncommitted";
  properties["enable.partition.eof"] = "true";
  properties["enable.auto.commit"] = "false";
  properties["enable.auto.offset.store"] = "false";
  properties["auto.offset.reset"] = "error";
  properties["check.crcs"] = "true";
  properties["fetch.wait.max.ms"] = "10";
  properties["fetch.error.backoff.ms"] = "50";
  properties["queued.max.messages.kbytes"] = "4096";
  return properties;
}

std::optional<std::string_view> view_of(const void* data, size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

class Fetching {
 public:
  Fetching(rd_kafka_topic_t* topic, int32_t partition) : topic_(topic), partition_(partition) {}
  Fetching(const Fetching&) = delete;
  Fetching& operator=(const Fetching&) = delete;
  ~Fetching() { rd_kafka_consume_stop(topic_, partition_); }

 private:
  rd_kafka_topic_t* topic_;
  int32_t partition_;
};

}  // namespace

KafkaReader::KafkaReader(KafkaProperties properties, Isolation isolation, const std::stop_token& stop)
    : client_(KafkaClient::Role::consumer, for_reading(std::move(properties), isolation), stop) {}

KafkaReader::Range KafkaReader::range(const std::string& topic, int32_t partition) const {
  const std::string action = "find the end of topic " + topic;
  Range range;
  const int code = client_.ask(action, [&](int timeout_ms) {
    return rd_kafka_query_watermark_offsets(client_.handle(), topic.c_str(), partition, &range.first, &range.end,
                                            timeout_ms);
  });
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) client_.fail(action, code);
  return range;
}

void KafkaReader::read(const std::string& topic, int32_t partition, Range range,
                       const std::function<void(const Message&)>& take) {
  if (range.first >= range.end) return;
  const std::string action = "read topic " + topic;
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(
      rd_kafka_topic_new(client_.handle(), topic.c_str(), nullptr));
  if (!handle || rd_kafka_consume_start(handle.get(), partition, range.first) != 0) {
    client_.fail(action, rd_kafka_last_error());
  }
  const Fetching fetching(handle.get(), partition);

  // Transaction markers and aborted records take up offsets, so only the end-of-partition event tells how far we are.
  for (int64_t next = range.first; next < range.end;) {
    Owned<rd_kafka_message_t, rd_kafka_message_destroy> message;
    const int code = client_.ask(action, [&](int timeout_ms) {
      message.reset(rd_kafka_consume(handle.get(), partition, timeout_ms));
      return message ? message->err : rd_kafka_last_error();
    });
    if (code == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      next = message->offset;
    } else if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      next = message->offset + 1;
      take({message->offset, view_of(message->key, message->key_len), view_of(message->payload, message->len)});
    } else {
      client_.fail(action, code);
    }
  }
}

}  // namespace binwake::clients
