#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "clients/kafka_client.h"

struct rd_kafka_queue_s;

namespace binwake::clients {

// A member of a consumer group that reads nothing. The group gives a topic's first partition to its oldest member.
class KafkaElection {
 public:
  enum class Standing : uint8_t { undecided, elected, waiting, expelled };

  KafkaElection(const KafkaProperties& properties, const std::string& group, const std::string& topic,
                const std::stop_token& stop);
  ~KafkaElection();

  // Waits up to `patience` for news. A member that is expelled is of no further use. Throws Failure if it may not join.
  Standing poll(std::chrono::milliseconds patience);

 private:
  KafkaClient client_;
  std::unique_ptr<rd_kafka_queue_s, void (*)(rd_kafka_queue_s*)> events_;
  Standing standing_ = Standing::undecided;
};

}  // namespace binwake::clients
