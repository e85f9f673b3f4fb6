#include "checkpoints/kafka_store.h"

#include <algorithm>

#include "clients/kafka_reader.h"

namespace binwake::checkpoints {
namespace {

using clients::KafkaReader;

constexpr std::string_view kKey = "checkpoint";
constexpr int32_t kPartition = 0;

[[noreturn]] void refuse_damaged(const std::string& topic, std::string_view problem) {
  throw Failure(
      "the checkpoint on topic {} is damaged: {}. Find the position of the last event that was published, and go on "
      "from there with `binwake checkpoint reset POS`",
      topic, problem);
}

}  // namespace

std::string internal_name(std::string_view pipeline, std::string_view part) {
  return fmt::format("binwake.{}.{}", pipeline, part);
}

KafkaStore::KafkaStore(clients::KafkaProperties properties, const std::string& pipeline, std::stop_token stop)
    : properties_(std::move(properties)), topic_(internal_name(pipeline, "checkpoints")), stop_(std::move(stop)) {}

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
  KafkaReader reader(properties_, KafkaReader::Isolation::committed, stop_);
  if (!clients::partition_count(reader.client(), topic_)) {
    if (wait_for_open_transactions) throw Transient("a broker does not know topic {} yet", topic_);
    return std::nullopt;
  }
  // A committed reader's end stops at any open transaction, behind which a newer checkpoint could hide.
  const KafkaReader::Range all =
      wait_for_open_transactions
          ? KafkaReader(properties_, KafkaReader::Isolation::uncommitted, stop_).range(topic_, kPartition)
          : reader.range(topic_, kPartition);

  std::optional<std::string> last;
  for (int64_t window = 64, first = all.end; !last && first > all.first; window *= 16) {
    first = std::max(all.first, all.end - window);
    reader.read(topic_, kPartition, {first, all.end}, [&](const KafkaReader::Message& message) {
      if (message.key == kKey) last = message.value.value_or("");
    });
  }
  if (!last && all.first > 0) refuse_damaged(topic_, "its records have been deleted");
  if (!last) return std::nullopt;
  try {
    return Checkpoint::decode(*last);
  } catch (const DecodeError& error) {
    refuse_damaged(topic_, error.what());
  }
}

void KafkaStore::add(clients::KafkaProducer& producer, const Checkpoint& checkpoint) const {
  producer.send(producer.topic(topic_), kPartition, kKey, checkpoint.encode());
}

}  // namespace binwake::checkpoints
