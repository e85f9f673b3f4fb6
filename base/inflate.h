#pragma once

#include <cstddef>
#include <string_view>

#include "base/buffer.h"

namespace binwake {

// The most that one compressed event or column value may inflate to: the servers' own limit for a packet.
constexpr size_t kMaxInflatedBytes = size_t{1} << 30;

enum class Deflated { zlib, raw };

// Appends the `size` bytes that `packed` inflates to. Throws DecodeError if it holds anything else, and before
// allocating if `size` passes the limit or is more than deflate can make of so few bytes.
void inflate(Buffer& out, Deflated wrapping, std::string_view packed, size_t size);

}  // namespace binwake
