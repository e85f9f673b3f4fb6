#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace binwake::clients {

enum class TlsMode : uint8_t { disabled, preferred, required, verify_ca, verify_identity };

struct MysqlOptions {
  std::string host;
  uint16_t port = 3306;
  std::string user;
  std::string password;
  std::string database;
  TlsMode tls = TlsMode::preferred;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;

  // Safe to print.
  std::string address() const;
};

// mysql://user[:password]@host[:port][/database], with %XX escapes. Throws UsageError, which never quotes the URL.
MysqlOptions parse_mysql_url(std::string_view url);

}  // namespace binwake::clients
