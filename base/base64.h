#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace binwake {

// The standard alphabet, with padding.
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace binwake
