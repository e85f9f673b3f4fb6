#include "clients/token_renewal.h"

#include <librdkafka/rdkafka.h>

#include <array>

#include "base/errors.h"
#include "clients/login_token.h"

namespace binwake::clients {

bool TokenRenewal::renew(rd_kafka_s* handle) {
  try {
    const LoginToken token = login_token_for(properties_, closing_.get_token());
    const std::vector<std::string> extensions =
        parse_sasl_extensions(property_of(properties_, token_property::kExtensions));
    std::vector<const char*> words;
    words.reserve(extensions.size());
    for (const std::string& word : extensions) words.push_back(word.c_str());
    std::array<char, 512> quotes_token{};
    if (rd_kafka_oauthbearer_set_token(handle, token.text.c_str(), token.expires_ms, "binwake", words.data(),
                                       words.size(), quotes_token.data(),
                                       quotes_token.size()) != RD_KAFKA_RESP_ERR_NO_ERROR)
      throw Transient("the login token has expired on arrival. Have its source give tokens a longer life");
    const std::lock_guard lock(mutex_);
    problem_lasts_ = false;
    return true;
  } catch (const Stopped&) {
    return false;
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    problem_ = error.what();
    problem_lasts_ = dynamic_cast<const Failure*>(&error) != nullptr;
    problem_until_ = std::chrono::steady_clock::now() + std::chrono::seconds(25);
  }
  rd_kafka_oauthbearer_set_token_failure(handle, "no token");
  return false;
}

void TokenRenewal::blame(std::string_view failure, bool is_renewal) const {
  const std::lock_guard lock(mutex_);
  const bool is_known = std::chrono::steady_clock::now() < problem_until_;
  if (is_known && problem_lasts_ && !is_renewal) throw Failure("{}: {}", failure, problem_);
  if (is_known || is_renewal) throw Transient("{}: {}", failure, is_known ? problem_ : "no token could be had");
}

}  // namespace binwake::clients
