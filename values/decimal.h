#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"

namespace binwake::values {

// The bytes that a DECIMAL takes. Throws DecodeError if there is no such type.
uint32_t decimal_size(uint32_t precision, uint32_t scale);

// Appends a stored DECIMAL with all `scale` digits of its fraction, and no quotes.
void append_decimal(Buffer& out, uint32_t precision, uint32_t scale, std::string_view stored);

}  // namespace binwake::values
