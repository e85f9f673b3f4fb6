#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/table_map.h"

namespace binwake::binlog {

// From the images of updates and deletes. MariaDB 11.8 does, and 10.11 does not.
bool may_omit_generated_columns(values::Flavor flavor, uint32_t server_version);

// `definition` is a table map event's body after the table id and flags, without the checksum.
TableName parse_table_name(std::string_view definition);
// Throws Failure, with the remedy, if the event lacks the full metadata.
// `server_version` is that of the server that wrote the event, such as 80020 for 8.0.20; by default, a current one.
TableMap parse_table_map(std::string_view definition, values::Flavor flavor, uint32_t server_version = UINT32_MAX);

}  // namespace binwake::binlog
