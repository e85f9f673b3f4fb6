#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "checkpoints/checkpoint.h"
#include "clients/kafka_admin.h"
#include "clients/kafka_producer.h"

namespace binwake::checkpoints {

// Every topic, group and transactional id of a pipeline's own: binwake.<pipeline>.<part>.
std::string internal_name(std::string_view pipeline, std::string_view part);

// A pipeline's checkpoint, on partition 0 of a compacted topic.
class KafkaStore {
 public:
  KafkaStore(clients::KafkaProperties properties, const std::string& pipeline, std::stop_token stop);

  const std::string& topic() const { return topic_; }

  // Creates the topic if it is missing and `replication` is given. Throws Failure if it is then missing, or could
  // lose the checkpoint. Returns whether it exists.
  bool prepare(const clients::KafkaClient& client, std::optional<int> replication) const;

  // The last committed checkpoint. Call it after fencing: nothing newer can then appear.
  std::optional<Checkpoint> load() const;
  // The last one visible now, without waiting for a transaction that is open.
  std::optional<Checkpoint> peek() const;

  // It counts once the producer commits.
  void add(clients::KafkaProducer& producer, const Checkpoint& checkpoint) const;

 private:
  std::optional<Checkpoint> read_last(bool wait_for_open_transactions) const;

  clients::KafkaProperties properties_;
  std::string topic_;
  std::stop_token stop_;
};

}  // namespace binwake::checkpoints
