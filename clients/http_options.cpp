#include "clients/http_options.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace binwake::clients {

HttpOptions parse_http_url(std::string_view url) try {
  url = trim(url);
  const size_t scheme_end = url.find("://");
  const std::string scheme = to_lower(url.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || (scheme != "http" && scheme != "https")) {
    throw UsageError("the URL does not begin with http:// or https://");
  }
  url.remove_prefix(scheme_end + 3);
  cut_after(url, '#');
  const size_t path = std::min(url.find_first_of("/?"), url.size());
  const bool tls = scheme == "https";
  return {parse_authority(url.substr(0, path), tls ? 443 : 80), tls,
          escape_url(url.substr(path), "!$%&'()*+,/:;=?@[]")};
} catch (const UsageError& error) {
  throw UsageError("{}; write https://host:port/path, with %XX for any of /?#% in a password", error.what());
}

}  // namespace binwake::clients
