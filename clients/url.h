#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace binwake::clients {

// Whom a URL names, and the login that it holds.
struct Authority {
  std::string host;
  uint16_t port = 0;
  std::string user;
  std::string password;

  // Safe to print.
  std::string address() const;
};

// These throw UsageError, which never quotes the URL.

// Reads [user[:password]@]host[:port].
Authority parse_authority(std::string_view text, uint16_t default_port);
std::string unescape_url(std::string_view text);

// With %XX for every byte but letters, digits, -._~ and those in `kept`.
std::string escape_url(std::string_view text, std::string_view kept = "");

// Removes and returns what follows the first `separator` at or after `from`.
std::string_view cut_after(std::string_view& text, char separator, size_t from = 0);

}  // namespace binwake::clients
