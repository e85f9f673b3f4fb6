#include "clients/kafka_client.h"

#include <librdkafka/rdkafka.h>

#include <array>
#include <atomic>
#include <future>
#include <mutex>
#include <thread>

#include "base/backoff.h"
#include "base/errors.h"
#include "base/log.h"
#include "base/text.h"
#include "clients/login_token.h"
#include "clients/owned.h"
#include "clients/token_renewal.h"

namespace binwake::clients {
namespace {

using Conf = std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)>;

Conf new_conf() {
  return {rd_kafka_conf_new(), &rd_kafka_conf_destroy};
}

std::optional<std::string> set_property(const Conf& conf, const std::string& name, const std::string& value) {
  switch (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), nullptr, 0)) {
    case RD_KAFKA_CONF_OK: return std::nullopt;
    case RD_KAFKA_CONF_UNKNOWN: return fmt::format("{} has no such property", kafka_library_version());
    default: return fmt::format("{} does not take this value; see its CONFIGURATION.md", kafka_library_version());
  }
}

// Nothing for an error that may pass.
std::optional<std::string_view> remedy_for(int code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_SASL_MECHANISM: return "Check the sasl settings in [kafka.properties]";
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return "Grant the ACLs that `binwake check --print-kafka` lists";
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
      return "Set a session.timeout.ms in [kafka.properties] that the brokers' group.min.session.timeout.ms allows";
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return "Raise the brokers' transaction.max.timeout.ms, or set a lower transaction.timeout.ms in "
             "[kafka.properties]";
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION: return "Change [kafka.topics] or the topic's name, or create it yourself";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      return "Check the topic's settings: a compacted topic takes no record without a key";
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE: return "Use brokers that support transactions";
    default: return std::nullopt;
  }
}

}  // namespace

struct KafkaClient::Reports {
  std::mutex mutex;
  std::string last_complaint;
  std::optional<std::pair<int, std::string>> first_rejection;
  bool login_refused = false;
  bool uses_tokens = false;
  std::optional<TokenRenewal> renewal;
  std::atomic<uint64_t> end_requests = 0;
  int64_t last_offset = -1;  // deliveries are reported on the thread that polls

  static Reports& of(const rd_kafka_t* handle) { return *static_cast<Reports*>(rd_kafka_opaque(handle)); }

  // The library logs every failed reconnection. The latest goes into our own error instead.
  static void on_log(const rd_kafka_t* handle, int level, const char* facility, const char* text) {
    const std::string_view line = text;
    constexpr int kDebugLevel = 7;  // only with the property `debug`
    if (level == kDebugLevel) log::info("librdkafka {}: {}", facility, line);
    const size_t thread_end = line.find("]: ");
    const std::string_view message = thread_end == std::string_view::npos ? line : line.substr(thread_end + 3);
    if (std::string_view(facility) != "FAIL") return;
    Reports& reports = of(handle);
    const std::lock_guard lock(reports.mutex);
    reports.last_complaint = message;
    reports.login_refused = line.find("SASL authentication error") != std::string_view::npos;
  }

  static void on_token_wanted(rd_kafka_t* handle, const char* /*settings*/, void* opaque) {
    Reports& reports = *static_cast<Reports*>(opaque);
    if (!reports.renewal || !reports.renewal->renew(handle)) return;
    const std::lock_guard lock(reports.mutex);
    reports.login_refused = false;
  }

  // When a batch is refused and the next is taken, the library counts both as delivered. But a broker that has nothing
  // from this producer on the partition takes any batch as the first, and then the refused one is lost. So only a
  // record with an offset of its own counts.
  static void on_delivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* opaque) {
    Reports& reports = *static_cast<Reports*>(opaque);
    reports.last_offset = message->offset;
    rd_kafka_resp_err_t code = message->err;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      if (message->offset >= 0 && rd_kafka_message_status(message) == RD_KAFKA_MSG_STATUS_PERSISTED) return;
      code = RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER;
    }

    const std::lock_guard lock(reports.mutex);
    const bool only_a_consequence = code == RD_KAFKA_RESP_ERR__PURGE_QUEUE || code == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
    if (!reports.first_rejection && !only_a_consequence) {
      reports.first_rejection.emplace(code, rd_kafka_topic_name(message->rkt));
    }
  }

  static rd_kafka_resp_err_t on_request_sent(rd_kafka_t* handle, int /*socket*/, const char* /*broker*/,
                                             int32_t /*broker_id*/, int16_t api_key, int16_t /*api_version*/,
                                             int32_t /*correlation*/, size_t /*size*/, void* /*opaque*/) {
    constexpr int16_t kEndTxn = 26;
    if (api_key == kEndTxn) ++of(handle).end_requests;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  }

  static rd_kafka_resp_err_t on_new(rd_kafka_t* handle, const rd_kafka_conf_t* /*conf*/, void* /*opaque*/,
                                    char* /*error*/, size_t /*error_size*/) {
    return rd_kafka_interceptor_add_on_request_sent(handle, "binwake", &on_request_sent, nullptr);
  }
};

std::string property_of(const KafkaProperties& properties, const char* name) {
  const auto found = properties.find(name);
  return found == properties.end() ? "" : found->second;
}

std::optional<std::string> kafka_property_problem(const std::string& name, const std::string& value) {
  return set_property(new_conf(), name, value);
}

std::optional<std::string> kafka_login_problem(const KafkaProperties& properties) {
  constexpr int kFirstWithSoundScram = 0x02060100;
  const auto is_scram = [&](const char* name) { return to_lower(property_of(properties, name)).starts_with("scram"); };
  if (rd_kafka_version() >= kFirstWithSoundScram || !(is_scram("sasl.mechanism") || is_scram("sasl.mechanisms")))
    return std::nullopt;
  return fmt::format(
      "{} is too old for SCRAM on Kafka 4, which refuses it as a wrong password. Use binwake's portable archive or "
      "container image, which have a newer one",
      kafka_library_version());
}

std::string kafka_library_version() {
  return fmt::format("librdkafka {}", rd_kafka_version_str());
}

KafkaClient::KafkaClient(Role role, const KafkaProperties& properties, std::stop_token stop)
    : brokers_(properties.at("bootstrap.servers")), stop_(std::move(stop)), reports_(std::make_unique<Reports>()) {
  Conf conf = new_conf();
  for (const auto& [name, value] : properties) {
    if (name.starts_with("sasl.mechanism") && value == "OAUTHBEARER") reports_->uses_tokens = true;
    if (is_token_property(name)) continue;
    if (const auto problem = set_property(conf, name, value)) throw UsageError("Kafka property {}: {}", name, *problem);
  }
  if (has_token_source(properties)) {
    reports_->renewal.emplace(properties);
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf.get(), &Reports::on_token_wanted);
    rd_kafka_conf_enable_sasl_queue(conf.get(), 1);
  }
  rd_kafka_conf_set_opaque(conf.get(), reports_.get());
  rd_kafka_conf_set_log_cb(conf.get(), &Reports::on_log);
  if (role == Role::producer) {
    rd_kafka_conf_set_dr_msg_cb(conf.get(), &Reports::on_delivery);
    rd_kafka_conf_interceptor_add_on_new(conf.get(), "binwake", &Reports::on_new, nullptr);
  }
  std::array<char, 512> problem{};
  handle_.reset(rd_kafka_new(role == Role::producer ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf.get(), problem.data(),
                             problem.size()));
  if (!handle_) throw UsageError("[kafka.properties] cannot be used: {}", problem.data());
  [[maybe_unused]] const rd_kafka_conf_t* owned_by_handle = conf.release();
  if (!reports_->renewal) return;
  // Most clients are never polled, so the library must ask for tokens on a thread of its own.
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> error(rd_kafka_sasl_background_callbacks_enable(handle()));
  if (error)
    throw UsageError("the OAUTHBEARER login in [kafka] cannot be used: {}", rd_kafka_error_string(error.get()));
}

// Before 2.6.1 the library can wait for ever here, as after a topic was deleted and made again. A process that has
// failed would then neither end nor say why, so such a handle is left to its thread.
KafkaClient::~KafkaClient() {
  if (reports_->renewal) reports_->renewal->cancel();
  std::packaged_task<void()> destroy(
      [handle = std::move(handle_), reports = std::move(reports_)]() mutable { handle.reset(); });
  const std::future<void> destroyed = destroy.get_future();
  std::thread thread(std::move(destroy));
  destroyed.wait_for(std::chrono::seconds(3)) == std::future_status::ready ? thread.join() : thread.detach();
}

void KafkaClient::Destroy::operator()(rd_kafka_s* handle) const {
  rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void KafkaClient::fail(std::string_view action, int code, std::string_view detail) const {
  const bool is_renewal = detail.starts_with("Failed to acquire SASL OAUTHBEARER token");
  const bool is_refused_login = code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
  if (reports_->renewal && (is_silence(code) || is_refused_login))
    reports_->renewal->blame(fmt::format("cannot {} on Kafka at {}", action, brokers_), is_renewal);
  std::string message = fmt::format("cannot {} on Kafka at {}: {}", action, brokers_,
                                    detail.empty() ? rd_kafka_err2str(static_cast<rd_kafka_resp_err_t>(code)) : detail);
  if (is_silence(code)) {
    const std::lock_guard lock(reports_->mutex);
    if (!reports_->last_complaint.empty()) message += fmt::format(" ({})", reports_->last_complaint);
    if (reports_->last_complaint.find("certificate verify failed") != std::string::npos) {
      throw Failure(
          "{}. Check ssl.ca.location in [kafka.properties], and the brokers' names against their certificates",
          message);
    }
    if (reports_->login_refused) code = RD_KAFKA_RESP_ERR__AUTHENTICATION;
  }
  // Brokers end a connection that logs in again too soon, or with a token that has just expired, and the library opens
  // another. A login that is always refused leaves a request unanswered, which the lines above have judged.
  if (reports_->uses_tokens && is_refused_login) throw Transient("{}", message);
  if (const auto remedy = remedy_for(code)) throw Failure("{}. {}", message, *remedy);
  throw Transient("{}", message);
}

bool KafkaClient::is_silence(int code) {
  return code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT ||
         code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE ||
         code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE || code == RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION ||
         code == RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE;
}

void KafkaClient::pause_or_fail(std::string_view action, int code,
                                std::chrono::steady_clock::time_point deadline) const {
  sleep_for(std::chrono::milliseconds(20), stop_);
  if (std::chrono::steady_clock::now() >= deadline) fail(action, code);
}

int64_t KafkaClient::last_delivered_offset() const {
  return reports_->last_offset;
}

uint64_t KafkaClient::end_requests_sent() const {
  return reports_->end_requests;
}

std::optional<std::pair<int, std::string>> KafkaClient::first_rejection() const {
  const std::lock_guard lock(reports_->mutex);
  return reports_->first_rejection;
}

}  // namespace binwake::clients
