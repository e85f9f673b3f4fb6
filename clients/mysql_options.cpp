#include "clients/mysql_options.h"

#include "base/errors.h"
#include "base/text.h"

namespace binwake::clients {

MysqlOptions parse_mysql_url(std::string_view url) try {
  url = trim(url);
  const size_t scheme_end = url.find("://");
  const std::string scheme = to_lower(url.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || (scheme != "mysql" && scheme != "mariadb")) {
    throw UsageError("the URL does not begin with mysql://");
  }
  url.remove_prefix(scheme_end + 3);

  const size_t at = url.rfind('@');
  if (at == std::string_view::npos || at == 0) throw UsageError("the URL names no user");
  if (url.find('?', at) != std::string_view::npos) {
    throw UsageError("the URL has parameters, which belong in the configuration");
  }
  std::string database = unescape_url(cut_after(url, '/', at));
  return {parse_authority(url, 3306), std::move(database)};
} catch (const UsageError& error) {
  throw UsageError("{}; write mysql://user:password@host:3306", error.what());
}

}  // namespace binwake::clients
