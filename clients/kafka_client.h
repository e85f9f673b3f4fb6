#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

struct rd_kafka_s;

namespace binwake::clients {

// librdkafka's, by name.
using KafkaProperties = std::map<std::string, std::string>;

// Empty if it is not set.
std::string property_of(const KafkaProperties& properties, const char* name);

// Why librdkafka would refuse the property, if it would. Never quotes the value.
std::optional<std::string> kafka_property_problem(const std::string& name, const std::string& value);

// Why this librdkafka may be unable to log in with these properties.
std::optional<std::string> kafka_login_problem(const KafkaProperties& properties);

std::string kafka_library_version();

// A librdkafka handle, and what its background threads have reported.
class KafkaClient {
 public:
  enum class Role : uint8_t { producer, consumer };

  // How long a request may go unanswered before the cluster counts as away.
  static constexpr std::chrono::milliseconds kPatience{10'000};

  KafkaClient(Role role, const KafkaProperties& properties, std::stop_token stop);
  ~KafkaClient();

  rd_kafka_s* handle() const { return handle_.get(); }
  const std::stop_token& stop() const { return stop_; }

  // Throws for a librdkafka error code: Failure if trying again cannot help, otherwise Transient.
  [[noreturn]] void fail(std::string_view action, int code, std::string_view detail = "") const;

  // Calls `attempt(timeout_ms)`, which returns an error code, until the cluster answers. Short attempts keep the wait
  // open to a stop request. Returns the answer.
  template <typename Attempt>
  int ask(std::string_view action, const Attempt& attempt) const {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    for (int timeout_ms = 1000;; timeout_ms += 1000) {
      const int code = attempt(timeout_ms);
      if (!is_silence(code)) return code;
      pause_or_fail(action, code, deadline);
    }
  }

  // How many requests to end a transaction have left this client.
  uint64_t end_requests_sent() const;
  int64_t last_delivered_offset() const;
  // The first record that the broker did not confirm: its error code and topic.
  std::optional<std::pair<int, std::string>> first_rejection() const;

 private:
  struct Reports;
  struct Destroy {
    void operator()(rd_kafka_s* handle) const;
  };

  static bool is_silence(int code);
  void pause_or_fail(std::string_view action, int code, std::chrono::steady_clock::time_point deadline) const;

  std::string brokers_;
  std::stop_token stop_;
  std::unique_ptr<Reports> reports_;  // outlives the handle, whose threads write to it
  std::unique_ptr<rd_kafka_s, Destroy> handle_;
};

}  // namespace binwake::clients
