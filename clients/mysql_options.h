#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "clients/url.h"

namespace binwake::clients {

enum class TlsMode : uint8_t { disabled, preferred, required, verify_ca, verify_identity };

struct MysqlOptions : Authority {
  std::string database;
  TlsMode tls = TlsMode::preferred;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  unsigned silence_seconds = 30;  // after which a connection counts as lost
};

// mysql://user[:password]@host[:port][/database], with %XX escapes. Throws UsageError, which never quotes the URL.
MysqlOptions parse_mysql_url(std::string_view url);

}  // namespace binwake::clients
