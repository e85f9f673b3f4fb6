#include "checkpoints/kafka_store.h"

#include <algorithm>

#include "clients/kafka_reader.h"

namespace binwake::checkpoints {
namespace {

using clients::KafkaReader;

constexpr int32_t kPartition = 0;

}  // namespace

std::string internal_name(std::string_view pipeline, std::string_view part) {
  return fmt::format("binwake.{}.{}", pipeline, part);
}

KafkaStore::KafkaStore(clients::KafkaProperties properties, std::string topic, std::string key, std::stop_token stop)
    : properties_(std::move(properties)), topic_(std::move(topic)), key_(std::move(key)), stop_(std::move(stop)) {}

bool KafkaStore::prepare(const clients::KafkaClient& client, std::optional<int> replication) const {
  if (!clients::partition_count(client, topic_)) {
    if (!replication) return false;
    // Small segments, since the newest is never compacted.
    clients::create_topic(client, topic_,
                          {1, *replication, {{"cleanup.policy", "compact"}, {"segment.bytes", "16777216"}}});
  }
  const std::map<std::string, std::string> settings = clients::topic_settings(client, topic_);
  if (const auto policy = settings.find("cleanup.policy"); policy != settings.end() && policy->second != "compact") {
    throw Failure("topic {} has cleanup.policy={}, under which the checkpoint would expire. Set cleanup.policy=compact",
                  topic_, policy->second);
  }
  return true;
}

std::optional<Checkpoint> KafkaStore::load() const {
  return read_last(true);
}

std::optional<Checkpoint> KafkaStore::peek() const {
  return read_last(false);
}

std::optional<Checkpoint> KafkaStore::read_last(bool wait_for_open_transactions) const {
  const KafkaReader reader(properties_, KafkaReader::Isolation::committed, stop_);
  if (!clients::partition_count(reader.client(), topic_)) {
    if (wait_for_open_transactions) throw Transient("a broker does not know topic {} yet", topic_);
    return std::nullopt;
  }
  // A committed reader's end stops at any open transaction, behind which a newer checkpoint could hide.
  const KafkaReader::Range all = wait_for_open_transactions
                                     ? clients::written_range(properties_, topic_, kPartition, stop_)
                                     : reader.range(topic_, kPartition);
  std::optional<std::string> last;
  for (int64_t window = 64, first = all.end; !last && first > all.first; window *= 16) {
    first = std::max(all.first, all.end - window);
    reader.read(topic_, kPartition, {first, all.end}, [&](const clients::KafkaRecord& message) {
      if (message.key == key_) last = message.value.value_or("");
    });
  }
  if (!last && all.first > 0 && is_live()) refuse_damaged("its records have been deleted");
  if (!last || (last->empty() && !is_live())) return std::nullopt;
  return decode(*last);
}

std::map<std::string, Checkpoint> KafkaStore::load_all() const {
  const KafkaReader reader(properties_, KafkaReader::Isolation::committed, stop_);
  std::map<std::string, std::string> stored;
  if (clients::partition_count(reader.client(), topic_)) {
    reader.read(topic_, kPartition, clients::written_range(properties_, topic_, kPartition, stop_),
                [&](const clients::KafkaRecord& message) {
                  stored[std::string(message.key.value_or(""))] = message.value.value_or("");
                });
  }
  std::map<std::string, Checkpoint> all;
  for (const auto& [key, value] : stored) {
    if (!value.empty()) all.emplace(key, decode(value));
  }
  return all;
}

void KafkaStore::add(clients::KafkaProducer& producer, const Checkpoint& checkpoint) const {
  producer.send(producer.topic(topic_), kPartition, key_, checkpoint.encode());
}

void KafkaStore::remove(clients::KafkaProducer& producer) const {
  producer.send(producer.topic(topic_), kPartition, key_, std::nullopt);
}

bool KafkaStore::is_live() const {
  return topic_.ends_with(".checkpoints");
}

Checkpoint KafkaStore::decode(std::string_view stored) const {
  try {
    return Checkpoint::decode(stored);
  } catch (const DecodeError& error) {
    refuse_damaged(error.what());
  }
}

void KafkaStore::refuse_damaged(std::string_view problem) const {
  throw CheckpointDamaged("the checkpoint on topic {} is damaged: {}. {}", topic_, problem,
                          is_live() ? "Find the position of the last event that was published, and go on from there "
                                      "with `binwake checkpoint reset POS`"
                                    : "Write a tombstone for its key, or delete the topic");
}

}  // namespace binwake::checkpoints
