#pragma once

#include "clients/http_options.h"
#include "clients/mysql_options.h"
#include "config/setting.h"

namespace binwake::config {

// From `url`, and the block's password, tls, tls_ca, tls_cert and tls_key.
clients::MysqlOptions read_mysql(const Setting& block, const Setting& url);
// From the block's url, tls_ca, headers and timeout.
clients::HttpOptions read_http(const Setting& block, std::chrono::milliseconds default_timeout);

// Empty if the setting is missing.
std::string readable_path(const Setting& setting);

// For a name that goes into topics and groups.
std::string read_short_name(const Setting& setting);

}  // namespace binwake::config
