#include "clients/mysql_options.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace binwake::clients {
namespace {

[[noreturn]] void refuse(std::string_view problem) {
  throw UsageError("the URL {}; write mysql://user:password@host:3306", problem);
}

std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i];
      continue;
    }
    const auto byte = i + 2 < text.size() ? parse_integer<uint8_t>(text.substr(i + 1, 2), 16) : std::nullopt;
    if (!byte) refuse("has a % without two hex digits (a % itself is %25)");
    plain += static_cast<char>(*byte);
    i += 2;
  }
  return plain;
}

// Removes and returns what follows the first `separator` at or after `from`.
std::string_view cut_after(std::string_view& text, char separator, size_t from = 0) {
  const size_t at = text.find(separator, from);
  if (at == std::string_view::npos) return {};
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

}  // namespace

std::string MysqlOptions::address() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

MysqlOptions parse_mysql_url(std::string_view url) {
  url = trim(url);
  const size_t scheme_end = url.find("://");
  const std::string scheme = to_lower(url.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || (scheme != "mysql" && scheme != "mariadb")) {
    refuse("does not begin with mysql://");
  }
  url.remove_prefix(scheme_end + 3);

  // The last @, since people leave theirs in a password unescaped.
  const size_t at = url.rfind('@');
  if (at == std::string_view::npos || at == 0) refuse("names no user");
  std::string_view login = url.substr(0, at);
  std::string_view host = url.substr(at + 1);
  if (host.find('?') != std::string_view::npos) refuse("has parameters, which belong in the configuration");

  MysqlOptions options;
  options.password = unescape(cut_after(login, ':'));
  options.user = unescape(login);
  options.database = unescape(cut_after(host, '/'));
  const std::string_view port = cut_after(host, ':', host.starts_with('[') ? host.find(']') : 0);
  if (!port.empty()) options.port = parse_integer<uint16_t>(port).value_or(0);
  if (options.port == 0) refuse("has a port that is not a number from 1 to 65535");
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty()) refuse("names no host");
  options.host = host;
  return options;
}

}  // namespace binwake::clients
