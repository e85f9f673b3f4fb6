#pragma once

#include <string_view>

#include "base/buffer.h"

namespace binwake::values {

// Appends the binary JSON document that the edits of a partial update make of `document`, which must not lie in `out`.
// Throws DecodeError if either is damaged, or if an edit does not fit the document.
void apply_json_diffs(Buffer& out, std::string_view document, std::string_view diffs);

}  // namespace binwake::values
