#include "clients/url.h"

#include <cctype>

#include "base/errors.h"
#include "base/text.h"

namespace binwake::clients {

std::string Authority::address() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Authority parse_authority(std::string_view text, uint16_t default_port) {
  Authority authority;
  // The last @, since people leave theirs in a password unescaped.
  if (const size_t at = text.rfind('@'); at != std::string_view::npos) {
    std::string_view login = text.substr(0, at);
    authority.password = unescape_url(cut_after(login, ':'));
    authority.user = unescape_url(login);
    text.remove_prefix(at + 1);
  }
  const std::string_view port = cut_after(text, ':', text.starts_with('[') ? text.find(']') : 0);
  authority.port = port.empty() ? default_port : parse_integer<uint16_t>(port).value_or(0);
  if (authority.port == 0) throw UsageError("the URL has a port that is not a number from 1 to 65535");
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (text.empty()) throw UsageError("the URL names no host");
  authority.host = text;
  return authority;
}

std::string unescape_url(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i];
      continue;
    }
    const auto byte = i + 2 < text.size() ? parse_integer<uint8_t>(text.substr(i + 1, 2), 16) : std::nullopt;
    if (!byte) throw UsageError("the URL has a % without two hex digits (a % itself is %25)");
    plain += static_cast<char>(*byte);
    i += 2;
  }
  return plain;
}

std::string escape_url(std::string_view text, std::string_view kept) {
  constexpr std::string_view kUnreserved = "-._~";
  std::string escaped;
  for (const char letter : text) {
    const auto byte = static_cast<uint8_t>(letter);
    if (std::isalnum(byte) != 0 || kUnreserved.find(letter) != std::string_view::npos ||
        kept.find(letter) != std::string_view::npos) {
      escaped += letter;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

std::string_view cut_after(std::string_view& text, char separator, size_t from) {
  const size_t at = text.find(separator, from);
  if (at == std::string_view::npos) return {};
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

}  // namespace binwake::clients
