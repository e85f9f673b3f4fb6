#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/utf8.h"
#include "values/legacy_charsets.h"

namespace binwake::values {

// The meaning of every character of a legacy character set.
class CodeTable {
 public:
  // Asks iconv about each character. Throws Failure if it lacks the character set.
  explicit CodeTable(const LegacyCharset& charset);

  // Reads one character of the `left` > 0 bytes. A byte that begins none is kUnassigned.
  Character read(const uint8_t* at, size_t left) const {
    if (at[0] >= 0x80 && left >= 2 && !pairs_.empty()) {
      if (const char16_t code = pairs_[pair_index(at[0], at[1])]; code != kMalformed) return {code, 2};
      if (const Character found = read_long(at, left); found.size > 0) return found;
    }
    return {singles_[at[0]], 1};
  }

 private:
  static constexpr char16_t kMalformed = 0xFFFF;

  static size_t pair_index(uint32_t lead, uint32_t trail) { return (lead - 0x80) << 8 | trail; }

  Character read_long(const uint8_t* at, size_t left) const;
  // Where the character with these big-endian bytes is kept; null if it is malformed or is computed instead.
  char16_t* slot(uint32_t bytes);

  const LegacyCharset& charset_;
  std::array<char16_t, 256> singles_{};
  std::vector<char16_t> pairs_;
  std::vector<char16_t> longs_;
};

}  // namespace binwake::values
