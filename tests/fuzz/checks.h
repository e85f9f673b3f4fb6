#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/json_text.h"

namespace binwake::fuzz {

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", what);
  std::abort();
}

inline void require_compact_json(std::string_view text) {
  Buffer copy;
  require(append_if_json(copy, text), "the output is JSON");
  require(copy.view() == text, "the output has no spare white space");
}

// A part of the input in an allocation of its own, so that ASan sees a read past its end.
class Part {
 public:
  explicit Part(std::string_view bytes) : bytes_(bytes.begin(), bytes.end()) {}
  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::vector<char> bytes_;
};

}  // namespace binwake::fuzz
