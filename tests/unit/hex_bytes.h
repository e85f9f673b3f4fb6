#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace binwake {

// Spaces are ignored.
inline std::string hex_bytes(std::string_view spaced) {
  std::string hex(spaced);
  std::erase(hex, ' ');
  return from_hex(hex).value();
}

}  // namespace binwake
