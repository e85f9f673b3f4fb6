#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "clients/kafka_client.h"

namespace binwake::clients {

// Reads single partitions, outside any consumer group.
class KafkaReader {
 public:
  enum class Isolation : uint8_t { committed, uncommitted };

  // Views are valid during the callback that is given them.
  struct Message {
    int64_t offset = 0;
    std::optional<std::string_view> key;
    std::optional<std::string_view> value;
  };
  struct Range {
    int64_t first = 0;
    int64_t end = 0;
  };

  KafkaReader(KafkaProperties properties, Isolation isolation, const std::stop_token& stop);

  const KafkaClient& client() const { return client_; }

  // For a committed reader it ends where the oldest open transaction begins.
  Range range(const std::string& topic, int32_t partition) const;

  // Passes on the messages from `range.first` until it has read past `range.end`, which may lie behind a transaction
  // that is still open: then it waits for that to end.
  void read(const std::string& topic, int32_t partition, Range range, const std::function<void(const Message&)>& take);

 private:
  KafkaClient client_;
};

}  // namespace binwake::clients
