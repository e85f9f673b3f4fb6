#pragma once

#include <cstdint>
#include <string_view>

#include "values/charset.h"

namespace binwake::values {

// The name of a collation's character set; empty for an unknown id.
std::string_view charset_name_of_collation(Flavor flavor, uint64_t collation_id);

}  // namespace binwake::values
