#include "sink/topic_tail.h"

#include <algorithm>

#include "clients/kafka_admin.h"
#include "clients/kafka_reader.h"

namespace binwake::sink {

bool topic_ends_with(const clients::KafkaProperties& properties, const mapper::Record& record,
                     const std::stop_token& stop) {
  // Aborted records and commit markers take offsets too.
  constexpr int64_t kOffsetsRead = 20'000;
  const clients::KafkaReader reader(properties, clients::KafkaReader::Isolation::committed, stop);
  const std::string topic(record.topic);
  const int partitions = clients::partition_count(reader.client(), topic).value_or(0);
  bool is_there = false;
  for (int partition = 0; partition < partitions; ++partition) {
    clients::KafkaReader::Range range = reader.range(topic, partition);
    range.first = std::max(range.first, range.end - kOffsetsRead);
    reader.read(topic, partition, range, [&](const clients::KafkaRecord& found) {
      if (found.key != record.key.optional()) return;
      is_there = record.value.optional() ? found.header("__debezium.oldkey").has_value() : !found.value;
    });
  }
  return is_there;
}

}  // namespace binwake::sink
