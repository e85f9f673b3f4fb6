#include "config/kafka_properties.h"

#include <algorithm>

#include "base/text.h"
#include "clients/login_token.h"
#include "config/connections.h"

namespace binwake::config {
namespace {

namespace token_property = clients::token_property;

void check_property(const Setting& setting, const std::string& name, const std::string& value) {
  if (name == token_property::kMethod) {
    setting.choice({"default", "oidc"});
  } else if (name == token_property::kUrl) {
    if (!setting.parsed_by(clients::parse_http_url).user.empty())
      setting.refuse("the URL has a login. Set sasl.oauthbearer.client.id and .client.secret instead");
  } else if (name == token_property::kExtensions) {
    setting.parsed_by(clients::parse_sasl_extensions);
  } else if (name == token_property::kAuthorities) {
    readable_path(setting);
  } else if (clients::is_token_property(name) && name != token_property::kCommand) {
    return;
  } else if (name.starts_with("https.") ||
             (name.starts_with("sasl.oauthbearer.") && name != "sasl.oauthbearer.config")) {
    setting.refuse(
        "binwake's OIDC login has no such property. It takes sasl.oauthbearer.token.endpoint.url, .client.id, "
        ".client.secret, .scope and .extensions, and https.ca.location. For any other way to a token, set "
        "kafka.token_command");
  } else if (const auto problem = clients::kafka_property_problem(name, value)) {
    setting.refuse(*problem);
  }
}

// TOML reads an unquoted security.protocol as a table within a table.
void read_properties(clients::KafkaProperties& properties, const Setting& table, const std::string& prefix) {
  constexpr std::string_view kOurs[] = {"acks",
                                        "allow.auto.create.topics",
                                        "auto.offset.reset",
                                        "bootstrap.servers",
                                        "delivery.report.only.error",
                                        "enable.auto.commit",
                                        "enable.auto.offset.store",
                                        "enable.idempotence",
                                        "enable.partition.eof",
                                        "group.id",
                                        "group.instance.id",
                                        "isolation.level",
                                        "message.send.max.retries",
                                        "metadata.broker.list",
                                        "partitioner",
                                        "request.required.acks",
                                        "retries",
                                        "test.mock.num.brokers",
                                        "transactional.id"};
  for (const Setting& setting : table.members()) {
    const std::string name = prefix + to_lower(setting.key());
    if (setting.kind() == Setting::Kind::table) {
      read_properties(properties, setting, name + ".");
      continue;
    }
    const auto is_it = [&](std::string_view ours) { return name == ours || name == fmt::format("topic.{}", ours); };
    if (std::any_of(std::begin(kOurs), std::end(kOurs), is_it)) {
      setting.refuse("binwake sets this property itself, to keep its guarantees. Remove it");
    }
    properties[name] = setting.scalar();
    check_property(setting, name, properties[name]);
  }
}

std::string read_token_command(const Setting& command) {
  std::vector<std::string> words;
  for (const Setting& word : command.items()) words.push_back(word.text());
  if (command.kind() != Setting::Kind::list || words.empty() || words.front().empty() ||
      join(words, "").find('\0') != std::string::npos)
    command.refuse(R"(no shell runs it, so list the program and each argument, as in ["get-token", "--region", "eu"])");
  return join(words, {"\0", 1});
}

void read_token_login(clients::KafkaProperties& properties, const Setting& kafka) {
  const auto value_of = [&](const char* name) { return to_lower(clients::property_of(properties, name)); };
  const std::string mechanism = value_of(properties.contains("sasl.mechanism") ? "sasl.mechanism" : "sasl.mechanisms");
  const bool is_oidc = clients::has_token_source(properties);
  const bool is_unsigned = value_of("enable.sasl.oauthbearer.unsecure.jwt") == "true";
  const Setting command = kafka["token_command"];
  const Setting login = command.exists() ? command : kafka["properties"];
  for (const char* name : {token_property::kUrl, token_property::kClientId, token_property::kClientSecret}) {
    if (is_oidc && !command.exists() && value_of(name).empty())
      login.refuse(fmt::format("a login by OIDC needs {} too", name));
    if (!is_oidc && properties.contains(name))
      kafka["properties"].refuse(
          fmt::format("{} is for OIDC. Remove it, or set {} = \"oidc\"", name, token_property::kMethod));
  }
  if (!is_oidc && !command.exists()) {
    if (mechanism == "oauthbearer" && !is_unsigned)
      login.refuse("OAUTHBEARER needs kafka.token_command, or sasl.oauthbearer.method = \"oidc\"");
    return;
  }
  if (command.exists()) properties[token_property::kCommand] = read_token_command(command);
  if ((is_oidc && command.exists()) || is_unsigned || !(mechanism.empty() || mechanism == "oauthbearer")) {
    login.refuse(fmt::format("[kafka.properties] has another login method. Remove either that login or {}",
                             command.exists() ? "kafka.token_command" : token_property::kMethod));
  }
  if (!properties.try_emplace("security.protocol", "SASL_SSL").second &&
      !value_of("security.protocol").starts_with("sasl"))
    login.refuse("a token needs security.protocol = \"SASL_SSL\" in [kafka.properties]");
  properties.erase("sasl.mechanisms");
  properties["sasl.mechanism"] = "OAUTHBEARER";
}

}  // namespace

void read_kafka_properties(clients::KafkaProperties& properties, const Setting& kafka) {
  read_properties(properties, kafka["properties"], "");
  read_token_login(properties, kafka);
}

}  // namespace binwake::config
