#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "checkpoints/checkpoint.h"
#include "clients/kafka_admin.h"
#include "clients/kafka_producer.h"

namespace binwake::checkpoints {

// Every topic, group and transactional id of a pipeline's own: binwake.<pipeline>.<part>.
std::string internal_name(std::string_view pipeline, std::string_view part);

class CheckpointDamaged : public Failure {
 public:
  using Failure::Failure;
};

// One checkpoint: a key on partition 0 of a compacted topic.
class KafkaStore {
 public:
  // How far the pipeline has published.
  static KafkaStore live(const clients::KafkaProperties& properties, const std::string& pipeline,
                         const std::stop_token& stop) {
    return {properties, internal_name(pipeline, "checkpoints"), "checkpoint", stop};
  }
  // These have topics of their own, so that their open transactions never hold up reading the live one.
  static KafkaStore saved(const clients::KafkaProperties& properties, const std::string& pipeline, std::string name,
                          const std::stop_token& stop) {
    return {properties, internal_name(pipeline, "positions"), std::move(name), stop};
  }
  static KafkaStore replay(const clients::KafkaProperties& properties, const std::string& pipeline, std::string key,
                           const std::stop_token& stop) {
    return {properties, internal_name(pipeline, "replays"), std::move(key), stop};
  }

  const std::string& topic() const { return topic_; }

  // Creates the topic if it is missing and `replication` is given. Returns whether it exists. Throws Failure if it
  // could lose the checkpoint.
  bool prepare(const clients::KafkaClient& client, std::optional<int> replication) const;

  // The last committed checkpoint. After fencing, nothing newer can appear.
  std::optional<Checkpoint> load() const;
  // The last one visible now, without waiting for a transaction that is open.
  std::optional<Checkpoint> peek() const;
  // All on the topic, by key.
  std::map<std::string, Checkpoint> load_all() const;

  // These count once the producer commits.
  void add(clients::KafkaProducer& producer, const Checkpoint& checkpoint) const;
  void remove(clients::KafkaProducer& producer) const;

 private:
  KafkaStore(clients::KafkaProperties properties, std::string topic, std::string key, std::stop_token stop);

  bool is_live() const;
  std::optional<Checkpoint> read_last(bool wait_for_open_transactions) const;
  Checkpoint decode(std::string_view stored) const;
  [[noreturn]] void refuse_damaged(std::string_view problem) const;

  clients::KafkaProperties properties_;
  std::string topic_;
  std::string key_;
  std::stop_token stop_;
};

}  // namespace binwake::checkpoints
