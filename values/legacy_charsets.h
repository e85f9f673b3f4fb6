#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace binwake::values {

// What the servers make of a well-formed character that has no meaning.
constexpr char16_t kUnassigned = '?';

// A character set that is not Unicode, told as the nearest one that iconv has and where the servers differ from it.
struct LegacyCharset {
  // Characters longer than two bytes.
  enum class Long : uint8_t { none, euc_jp, gb18030 };

  // The well-formed characters from `first` to `last`, each read as a big-endian number, mean `code`, `code` + 1 and
  // so on; or they all mean `code`, if that is kUnassigned or U+FFFD.
  struct Correction {
    uint32_t first;
    uint32_t last;
    char16_t code;
  };

  std::string_view name;
  const char* iconv_name;
  std::span<const Correction> corrections;
  // The first and the second bytes of two-byte characters, each as pairs of lowest and highest.
  std::string_view leads;
  std::string_view trails;
  Long long_characters = Long::none;
  bool keeps_ascii = true;
};

std::span<const LegacyCharset> legacy_charsets();

}  // namespace binwake::values
