#pragma once

#include <string>
#include <string_view>

namespace binwake {

// Ignores spaces between bytes.
inline std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); ++i) {
    if (hex[i] != ' ') bytes += static_cast<char>(std::stoi(std::string(hex.substr(i++, 2)), nullptr, 16));
  }
  return bytes;
}

}  // namespace binwake
