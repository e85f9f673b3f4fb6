#include "config/config.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"
#include "config/connections.h"
#include "config/deliver.h"
#include "config/formats.h"
#include "config/kafka_properties.h"
#include "config/rules.h"
#include "monitor/http_server.h"
#include "pipeline/resume_point.h"

namespace binwake::config {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kNothingSelected = "nothing is selected. Add a [[rows]], [[outbox]] or [[event]] block";

std::string default_spill_directory() {
  const char* directory = std::getenv("TMPDIR");
  return directory != nullptr && *directory != '\0' ? directory : "/var/tmp";
}

void read_source(Config& config, const Setting& source) {
  source.allow({"url", "password", "start", "epoch", "tls", "tls_ca", "tls_cert", "tls_key", "skip_xa",
                "heartbeat_timeout", "poll_interval"});
  config.rules.epoch = static_cast<uint32_t>(source["epoch"].integer(0, kMaxEpoch, 0));
  config.reading.skipped_xids = source["skip_xa"].names();
  if (source["start"].exists()) config.start = source["start"].parsed_by(pipeline::parse_place);
  config.poll_interval = source["poll_interval"].duration().value_or(config.poll_interval);
  if (config.poll_interval > 5s) source["poll_interval"].refuse("this may be up to \"5s\"");
  if (!source.exists()) return;

  const std::vector<Setting> urls = source["url"].items();
  if (urls.size() > 16) source["url"].refuse("this takes up to 16 candidates");
  clients::MysqlOptions options = read_mysql(source, urls.empty() ? source["url"] : urls.front());
  for (const Setting& url : urls) {
    if (urls.size() > 1)
      options.candidates.push_back({static_cast<const clients::Authority&>(read_mysql(source, url))});
  }
  if (const auto timeout = source["heartbeat_timeout"].duration()) {
    if (*timeout < 2s || *timeout > 1h) source["heartbeat_timeout"].refuse("this must be from \"2s\" to \"1h\"");
    options.heartbeat_seconds = static_cast<unsigned>(*timeout / 1s);
  }
  options.database.clear();
  config.source_options = std::move(options);
}

void read_kafka(Config& config, const Setting& kafka) {
  kafka.allow({"brokers", "commit_interval_ms", "properties", "token_command", "topics"});
  if (!kafka.exists()) return;
  sink::KafkaOptions options;
  options.properties = {{"bootstrap.servers", join(kafka["brokers"].names(), ",")},
                        {"client.id", internal_name(config.name(), "client")},
                        {"allow.auto.create.topics", "false"},
                        {"socket.nagle.disable", "true"},
                        {"socket.keepalive.enable", "true"},
                        {"reconnect.backoff.max.ms", "2000"}};
  if (kafka["brokers"].items().empty()) kafka["brokers"].refuse("name at least one broker, as in \"kafka-1:9092\"");
  read_kafka_properties(options.properties, kafka);
  const Setting topics = kafka["topics"];
  topics.allow({"create", "partitions", "replication"});
  options.create_topics = topics["create"].flag(true);
  options.topics.partitions = static_cast<int>(topics["partitions"].integer(1, 100'000, -1));
  options.topics.replication = static_cast<int>(topics["replication"].integer(1, 1000, -1));

  const int64_t timeout = sink::ProducerTuning(options.properties).transaction_timeout.count();
  if (const Setting interval = kafka["commit_interval_ms"]; interval.exists())
    config.commit_interval = std::chrono::milliseconds(interval.integer(1, timeout / 2, 0));
  config.kafka_options = std::move(options);
}

void read_errors(Config& config, const Setting& errors) {
  errors.allow({"oversized", "unroutable", "statement_writes", "dead_letter_topic"});
  config.dead_letters = {errors["dead_letter_topic"].text_or(internal_name(config.name(), "dead-letters")),
                         errors["oversized"].choice({"stop", "dead-letter"}) == 1,
                         errors["unroutable"].choice({"stop", "dead-letter"}) == 1};
  const std::string& topic = config.dead_letters.topic;
  if (!is_topic_name(topic) || (is_internal_topic(topic, config.name()) && !topic.ends_with("letters"))) {
    errors["dead_letter_topic"].refuse(
        "this is reserved for binwake's own topics, or is no topic name: Kafka allows letters, digits, dots, _ and -");
  }
  config.rules.warn_of_statement_writes = errors["statement_writes"].choice({"stop", "warn"}) == 1;
}

void read_snapshot(pipeline::SnapshotOptions& options, const Setting& snapshot) {
  snapshot.allow({"chunk_rows", "rows_per_second"});
  options.chunk_rows =
      static_cast<size_t>(snapshot["chunk_rows"].integer(1, 1'000'000, static_cast<int64_t>(options.chunk_rows)));
  options.rows_per_second = static_cast<size_t>(snapshot["rows_per_second"].integer(0, 1'000'000'000, 0));
}

void read_limits(Config& config, const Setting& limits) {
  limits.allow({"transaction_memory", "spill_dir", "inflated_event", "rule_memory"});
  binlog::AssemblerOptions& assembly = config.reading.assembly;
  assembly.spill.memory_bytes = limits["transaction_memory"].bytes(assembly.spill.memory_bytes);
  assembly.spill.directory = limits["spill_dir"].text_or(default_spill_directory());
  if (limits["spill_dir"].exists() && ::access(assembly.spill.directory.c_str(), W_OK | X_OK) != 0) {
    limits["spill_dir"].refuse(fmt::format("cannot write to the directory {}", assembly.spill.directory));
  }
  assembly.max_inflated_event_bytes = limits["inflated_event"].bytes(assembly.max_inflated_event_bytes);
  config.rules.rule_memory_bytes = limits["rule_memory"].bytes(config.rules.rule_memory_bytes);
  config.rules.spill_directory = assembly.spill.directory;
}

}  // namespace

Config Config::read(const std::string& path) {
  Config config = read_for_delivery(path);
  if (!config.selects_tables()) throw UsageError("{}:1: {}", path, kNothingSelected);
  return config;
}

Config Config::read_for_delivery(const std::string& path) {
  return from(Setting::read_file(path), path);
}

Config Config::from(const Setting& root, const std::string& path) {
  root.allow({"name",    "revision", "source",  "kafka",    "errors",  "limits", "snapshot",
              "tables",  "rows",     "outbox",  "event",    "context", "seata",  "hide",
              "columns", "debezium", "maxwell", "registry", "deliver", "http",   "log"});
  Config config;
  config.path = path;
  config.rules.pipeline = read_short_name(root["name"]);
  config.revision = static_cast<uint32_t>(root["revision"].integer(0, INT32_MAX, 0));
  read_source(config, root["source"]);
  read_kafka(config, root["kafka"]);
  const std::optional<avro::RegistryOptions> registry = read_registry(root["registry"]);
  if (config.kafka_options) config.kafka_options->registry = registry;
  read_errors(config, root["errors"]);
  read_limits(config, root["limits"]);
  read_snapshot(config.snapshots, root["snapshot"]);
  const Setting http = root["http"].allow({"listen", "max_lag"});
  if (http["listen"].exists() || (http.exists() && !http["max_lag"].exists()))
    config.listen = http["listen"].parsed_by(monitor::parse_listen_address);
  config.max_lag = http["max_lag"].duration().value_or(config.max_lag);
  config.json_log = root["log"].allow({"format"})["format"].choice({"text", "json"}) == 1;
  read_rules(config.rules, root);
  config.rules.hide.revision = config.revision;
  config.blocks = read_blocks(root, config.name());
  if (!config.selects_tables() && config.blocks.empty()) root.refuse(kNothingSelected);
  return config;
}

Config Config::without_file() {
  return from(Setting::parse("name = 'binwake'\n[[rows]]\ntables = '*.*'", ""), "");
}

}  // namespace binwake::config
