#pragma once

#include <chrono>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "clients/kafka_client.h"

namespace binwake::clients {

// Supplies one Kafka client with login tokens, and remembers why it could not.
class TokenRenewal {
 public:
  explicit TokenRenewal(KafkaProperties properties) : properties_(std::move(properties)) {}

  // On librdkafka's background thread: at first, when four fifths of a token's life are over, and after a failure.
  // Returns whether the client has a new token.
  bool renew(rd_kafka_s* handle);
  // Ends a renewal that is under way.
  void cancel() { closing_.request_stop(); }

  // Throws if a missing token explains the failure. One of a renewal is no reason to stop while the old token works.
  void blame(std::string_view failure, bool is_renewal) const;

 private:
  KafkaProperties properties_;
  std::stop_source closing_;

  mutable std::mutex mutex_;
  std::string problem_;  // one that lasts is noted again every 10 seconds
  std::chrono::steady_clock::time_point problem_until_;
  bool problem_lasts_ = false;
};

}  // namespace binwake::clients
