#include "clients/login_token.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "base/child_process.h"
#include "base/errors.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "clients/http_client.h"

namespace binwake::clients {
namespace {

// Short, since nothing says how long such a token lasts.
constexpr int64_t kBareTokenSeconds = 60;
constexpr double kLongestSeconds = 86'400;
// Less than a Kafka request's patience, so that the request's error can name this cause.
constexpr std::chrono::seconds kPatience{8};
constexpr size_t kMaxOutputBytes = size_t{64} << 10;

// RFC 6750. Any other byte could end the token early in the login message.
bool is_token_letter(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         std::string_view("-._~+/=").find(letter) != std::string_view::npos;
}

LoginToken ask_command(std::string_view words, int64_t now, const std::stop_token& stop) {
  std::vector<std::string> command;
  for (const std::string_view word : split(words, '\0')) command.emplace_back(word);
  const auto explain = [&](const std::exception& error) {
    return fmt::format("kafka.token_command ({}) gives no token: {}. Run it yourself to see why", command.front(),
                       error.what());
  };
  try {
    return parse_login_token(output_of(command, {kPatience, kMaxOutputBytes}, stop), now);
  } catch (const Transient& error) {
    throw Transient("{}", explain(error));
  } catch (const Failure& error) {
    throw Failure("{}", explain(error));
  }
}

// The client credentials grant of RFC 6749. Like Kafka's own clients, it sends the id and the secret unescaped.
LoginToken ask_oauth_server(const KafkaProperties& properties, int64_t now, const std::stop_token& stop) {
  using namespace token_property;
  HttpOptions server = parse_http_url(properties.at(kUrl));
  server.user = properties.at(kClientId);
  server.password = properties.at(kClientSecret);
  server.tls_ca = property_of(properties, kAuthorities);
  server.tls_ca_key = kAuthorities;
  server.timeout = kPatience;
  server.headers = {{"Content-Type", "application/x-www-form-urlencoded"}, {"Accept", "application/json"}};
  std::string form = "grant_type=client_credentials";
  if (const std::string scope = property_of(properties, kScope); !scope.empty()) form += "&scope=" + escape_url(scope);

  const auto no_token = [&](std::string_view cause) {
    return Transient("the OAuth server has given no token: {}. Check {} in [kafka.properties]", cause, kUrl);
  };
  HttpResponse answer;
  try {
    answer = HttpClient(server, kMaxOutputBytes, stop).request("POST", "", {}, form);
  } catch (const Transient& error) {
    throw no_token(error.what());
  }
  if (answer.status == 400 || answer.status == 401 || answer.status == 403) {
    throw Failure("the OAuth server {} refuses a token, with status {}. Check {}, {} and {} in [kafka.properties]",
                  server.address(), answer.status, kClientId, kClientSecret, kScope);
  }
  if (!answer.succeeded()) throw no_token(fmt::format("{} answers with status {}", server.address(), answer.status));
  try {
    if (answer.body.find('{') != std::string::npos) return parse_login_token(answer.body, now);
  } catch (const Failure&) {  // a gateway's page for an outage may come with status 200
  }
  throw no_token(fmt::format(
      "the answer of {} is not JSON with a bearer token in access_token, or its expires_in is no number of seconds",
      server.address()));
}

}  // namespace

bool is_token_property(std::string_view name) {
  using namespace token_property;
  return std::ranges::count(
             std::array{kMethod, kUrl, kClientId, kClientSecret, kScope, kExtensions, kAuthorities, kCommand}, name) >
         0;
}

bool has_token_source(const KafkaProperties& properties) {
  return properties.contains(token_property::kCommand) ||
         to_lower(property_of(properties, token_property::kMethod)) == "oidc";
}

LoginToken parse_login_token(std::string_view output, int64_t now_ms) {
  if (output.starts_with("\xEF\xBB\xBF")) output.remove_prefix(3);
  LoginToken token{std::string(trim(output)), now_ms, now_ms + kBareTokenSeconds * 1000};
  if (const Json answer(trim(output)); answer.is_object() && answer.is_valid()) {
    token.text = answer["access_token"].string();
    if (const Json life = answer["expires_in"]; life.exists() && !life.is_null()) {
      const double seconds = std::strtod(life.plain_text().c_str(), nullptr);
      if (!(seconds >= 1)) throw Failure("its expires_in is not a number of seconds, from 1 up");
      token.expires_ms = now_ms + static_cast<int64_t>(std::min(seconds, kLongestSeconds) * 1000);
    }
  }
  if (token.text.empty() || !std::ranges::all_of(token.text, is_token_letter))
    throw Failure("it must print only the token, or JSON with access_token and expires_in");
  return token;
}

// RFC 7628 has the rules for names and values.
std::vector<std::string> parse_sasl_extensions(std::string_view text) {
  std::vector<std::string> words;
  if (trim(text).empty()) return words;
  for (const std::string_view pair : split(text, ',')) {
    const size_t equals = pair.find('=');
    const std::string_view name = trim(pair.substr(0, equals));
    const std::string_view value = equals == std::string_view::npos ? "" : trim(pair.substr(equals + 1));
    const bool is_name = !name.empty() && name != "auth" && std::ranges::all_of(to_lower(name), [](char letter) {
      return letter >= 'a' && letter <= 'z';
    });
    if (!is_name || value.empty() || !std::ranges::all_of(value, [](char it) { return it >= ' ' && it <= '~'; }))
      throw UsageError("write name=value,name=value in ASCII. A name has only letters, and is not \"auth\"");
    words.emplace_back(name);
    words.emplace_back(value);
  }
  return words;
}

LoginToken login_token_for(const KafkaProperties& properties, const std::stop_token& stop) {
  struct Cache {
    std::mutex mutex;
    std::map<KafkaProperties, LoginToken> tokens;
  };
  // Never destroyed: a Kafka client that hangs at exit is left running, and may still ask.
  static auto* const cache = new Cache();
  KafkaProperties source = properties;
  std::erase_if(source, [](const auto& property) { return !is_token_property(property.first); });
  const std::lock_guard lock(cache->mutex);
  LoginToken& token = cache->tokens[source];
  const int64_t now = now_ms();
  if (now - token.issued_ms >= token.expires_ms - now) {
    const auto command = source.find(token_property::kCommand);
    token = command != source.end() ? ask_command(command->second, now, stop) : ask_oauth_server(source, now, stop);
  }
  return token;
}

}  // namespace binwake::clients
