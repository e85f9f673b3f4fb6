#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clients/url.h"

namespace binwake::clients {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpOptions : Authority {
  bool tls = false;
  std::string path;                           // with its query, if any; it may hold a secret
  std::string tls_ca;                         // the system's authorities if empty
  HttpHeaders headers;                        // of every request
  std::chrono::milliseconds timeout{30'000};  // for a request and its whole answer
  bool direct = false;                        // whatever proxy the environment names
  std::string_view tls_ca_key = "tls_ca";     // what the configuration calls it, for messages
};

// http[s]://[user:password@]host[:port][/path]. Throws UsageError, which never quotes the URL.
HttpOptions parse_http_url(std::string_view url);

}  // namespace binwake::clients
