#include "config/connections.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "model/topic.h"

namespace binwake::config {

std::string readable_path(const Setting& setting) {
  std::string path = setting.text_or("");
  if (!path.empty() && (::access(path.c_str(), R_OK) != 0 || std::filesystem::is_directory(path)))
    setting.refuse(fmt::format("cannot read the file {}", path));
  return path;
}

std::string read_short_name(const Setting& setting) {
  std::string name = setting.name();
  if (name.size() > 100 || !is_topic_name(name) || name.find('.') != std::string::npos || name.starts_with("__")) {
    setting.refuse("a name has up to 100 letters, digits, _ and -, since topics and groups are named after it");
  }
  return name;
}

clients::MysqlOptions read_mysql(const Setting& block, const Setting& url) {
  using clients::TlsMode;
  clients::MysqlOptions options = url.parsed_by(clients::parse_mysql_url);
  options.password = block["password"].text_or(options.password);
  options.tls_ca = readable_path(block["tls_ca"]);
  options.tls_cert = readable_path(block["tls_cert"]);
  options.tls_key = readable_path(block["tls_key"]);
  options.tls = options.tls_ca.empty() ? TlsMode::preferred : TlsMode::verify_ca;
  if (block["tls"].exists()) {
    options.tls = static_cast<TlsMode>(
        block["tls"].choice({"disabled", "preferred", "required", "verify-ca", "verify-identity"}));
  }
  if (options.tls >= TlsMode::verify_ca && options.tls_ca.empty()) {
    block["tls"].refuse(
        "verifying needs tls_ca. Set it to the file of the CA certificates that the server's certificate is checked "
        "against");
  }
  if (options.tls < TlsMode::verify_ca) options.tls_ca.clear();
  if (options.tls_cert.empty() != options.tls_key.empty()) block.refuse("tls_cert and tls_key go together");
  return options;
}

clients::HttpOptions read_http(const Setting& block, std::chrono::milliseconds default_timeout) {
  clients::HttpOptions options = block["url"].parsed_by(clients::parse_http_url);
  options.tls_ca = readable_path(block["tls_ca"]);
  if (!options.tls && !options.tls_ca.empty()) block["tls_ca"].refuse("this needs a url that begins with https://");
  options.timeout = block["timeout"].duration().value_or(default_timeout);
  constexpr std::string_view kOurs[] = {"host", "content-length", "content-type", "transfer-encoding", "connection"};
  for (const Setting& header : block["headers"].members()) {
    const std::string name = to_lower(header.key());
    const std::string value(trim(header.scalar()));
    if (name.empty() || name.size() > 100 || clients::escape_url(name) != name) {
      header.refuse("a header's name has up to 100 letters, digits, _ and -");
    }
    if (value.size() > 8192 || printable(value) != value) header.refuse("a header holds one line of up to 8192 bytes");
    if (std::ranges::count(kOurs, name) > 0 || name.starts_with("webhook-") || name.starts_with("binwake-")) {
      header.refuse("binwake sets this header itself. Remove it");
    }
    options.headers.emplace_back(header.key(), value);
  }
  return options;
}

}  // namespace binwake::config
