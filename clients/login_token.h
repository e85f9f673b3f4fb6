#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "clients/kafka_client.h"

namespace binwake::clients {

// A bearer token for Kafka. No error quotes it, or anything else that came with it.
struct LoginToken {
  std::string text;
  int64_t issued_ms = 0;
  int64_t expires_ms = 0;
};

// The properties that say where tokens come from. binwake reads them itself, and librdkafka never sees them: Debian
// builds it without OIDC, and version 2.14 reads past the end of some tokens.
namespace token_property {
constexpr const char* kMethod = "sasl.oauthbearer.method";
constexpr const char* kUrl = "sasl.oauthbearer.token.endpoint.url";
constexpr const char* kClientId = "sasl.oauthbearer.client.id";
constexpr const char* kClientSecret = "sasl.oauthbearer.client.secret";
constexpr const char* kScope = "sasl.oauthbearer.scope";
constexpr const char* kExtensions = "sasl.oauthbearer.extensions";
constexpr const char* kAuthorities = "https.ca.location";
// The command's words, with NUL between them. No file sets it.
constexpr const char* kCommand = "binwake.token.command";
}  // namespace token_property

bool is_token_property(std::string_view name);
// Whether they name a command or an OAuth server.
bool has_token_source(const KafkaProperties& properties);

// A token alone, or JSON with `access_token` and `expires_in`. Throws Failure.
LoginToken parse_login_token(std::string_view output, int64_t now_ms);
// From "name=value,name=value" to names and values in turn. Throws UsageError.
std::vector<std::string> parse_sasl_extensions(std::string_view text);

// Asks the source, unless the process has a token from it with over half of its life left. Throws Failure if asking
// again cannot help, and otherwise Transient.
LoginToken login_token_for(const KafkaProperties& properties, const std::stop_token& stop);

}  // namespace binwake::clients
