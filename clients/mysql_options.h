#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clients/url.h"

namespace binwake::clients {

enum class TlsMode : uint8_t { disabled, preferred, required, verify_ca, verify_identity };

struct MysqlOptions : Authority {
  std::string database;
  TlsMode tls = TlsMode::preferred;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::vector<Authority> candidates;  // of a source that has several, among which binlog::Server chooses
  unsigned heartbeat_seconds = 15;    // the silence that is allowed where the server should send heartbeats
  unsigned silence_seconds = 30;      // after which a connection counts as lost
};

// mysql://user[:password]@host[:port][/database], with %XX escapes. Throws UsageError, which never quotes the URL.
MysqlOptions parse_mysql_url(std::string_view url);

}  // namespace binwake::clients
