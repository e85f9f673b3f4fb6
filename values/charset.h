#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"

namespace binwake::values {

// One of the servers' character sets. Instances live as long as the process and may be used from any thread.
class Charset;

enum class Flavor : uint8_t { mysql, mariadb };

// Null for the collation `binary`. Throws DecodeError for an unknown id.
const Charset* charset_of_collation(Flavor flavor, uint64_t collation_id);

// Appends `bytes` in UTF-8, as the server's CONVERT(... USING utf8mb4) gives them.
void append_utf8(Buffer& out, const Charset& charset, std::string_view bytes);

}  // namespace binwake::values
