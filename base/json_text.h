#pragma once

#include <string>
#include <string_view>

#include "base/buffer.h"

namespace binwake {

// Appends a quoted JSON string. The result is valid UTF-8 whatever the input: a bad byte becomes U+FFFD,
// and so do the three bytes of a surrogate.
void append_json_string(Buffer& out, std::string_view utf8);
std::string json_string(std::string_view utf8);

// Appends standard, padded base64 with no quotes.
void append_base64(Buffer& out, std::string_view bytes);

bool is_utf8(std::string_view bytes);

// Whether `text` is exactly one JSON value in valid UTF-8. If so, appends it without its insignificant white space,
// with every number and string as written; if not, leaves `out` as it was.
bool append_if_json(Buffer& out, std::string_view text);

}  // namespace binwake
