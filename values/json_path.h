#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace binwake::values {

// One step of a path: `.key`, `[index]` or `[last-index]`.
struct JsonStep {
  enum class Into : uint8_t { member, element, element_from_end };

  Into into = Into::member;
  std::string key;
  uint32_t index = 0;
};

// Parses a path without wildcards, as the server writes it into a partial update. Throws DecodeError.
std::vector<JsonStep> parse_json_path(std::string_view path);

}  // namespace binwake::values
