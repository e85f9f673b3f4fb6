// Input: what a token command prints or an OAuth server answers, and the list of SASL extensions.
#include "base/errors.h"
#include "clients/login_token.h"
#include "tests/fuzz/checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace binwake;
  try {
    const clients::LoginToken token = clients::parse_login_token({reinterpret_cast<const char*>(data), size}, 5);
    fuzz::require(!token.text.empty() && token.text.find_first_of("\0\1\n ", 0, 4) == std::string::npos,
                  "the token cannot break the login message");
    fuzz::require(token.expires_ms >= 1005 && token.expires_ms <= 86'400'005, "it lasts from a second to a day");
  } catch (const Failure& failure) {
    fuzz::require(std::string_view(failure.what()).find("hunter2") == std::string_view::npos, "no error quotes it");
  }
  try {
    const std::vector<std::string> words = clients::parse_sasl_extensions({reinterpret_cast<const char*>(data), size});
    fuzz::require(words.size() % 2 == 0, "each name has a value");
    for (const std::string& word : words)
      fuzz::require(word.find_first_of("\0\1", 0, 2) == std::string::npos, "none can break the login message");
  } catch (const UsageError& error) {
    fuzz::require(std::string_view(error.what()).find("hunter2") == std::string_view::npos, "no error quotes them");
  }
  return 0;
}
