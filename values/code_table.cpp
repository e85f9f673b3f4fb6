#include "values/code_table.h"

#include <iconv.h>

#include <bit>
#include <optional>

#include "base/errors.h"

namespace binwake::values {
namespace {

using Long = LegacyCharset::Long;

// EUC-JP reaches a second plane of 94 by 94 characters through this byte.
constexpr uint32_t kEucShift = 0x8F;
constexpr uint32_t kEucFirst = 0xA1;
constexpr uint32_t kEucSide = 94;

// GB 18030 counts its four-byte characters in a mixed radix. The first ones fill the gaps of the basic plane, and
// from 0x90308130 on they are the other planes in order.
constexpr uint32_t kGbBasicCount = 39'420;
constexpr uint32_t kGbFirstSupplementary = 189'000;
constexpr uint32_t kSupplementaryCount = 0x100000;

bool among(std::string_view ranges, uint32_t byte) {
  for (size_t i = 0; i < ranges.size(); i += 2) {
    if (byte >= static_cast<uint8_t>(ranges[i]) && byte <= static_cast<uint8_t>(ranges[i + 1])) return true;
  }
  return false;
}

std::optional<uint32_t> euc_index(uint32_t bytes) {
  const uint32_t row = (bytes >> 8 & 0xFF) - kEucFirst;
  const uint32_t cell = (bytes & 0xFF) - kEucFirst;
  if (bytes >> 16 != kEucShift || row >= kEucSide || cell >= kEucSide) return std::nullopt;
  return row * kEucSide + cell;
}

uint32_t euc_bytes(uint32_t index) {
  return kEucShift << 16 | (kEucFirst + index / kEucSide) << 8 | (kEucFirst + index % kEucSide);
}

std::optional<uint32_t> gb_index(uint32_t bytes) {
  const uint32_t first = (bytes >> 24) - 0x81;
  const uint32_t second = (bytes >> 16 & 0xFF) - '0';
  const uint32_t third = (bytes >> 8 & 0xFF) - 0x81;
  const uint32_t fourth = (bytes & 0xFF) - '0';
  if (first >= 126 || second >= 10 || third >= 126 || fourth >= 10) return std::nullopt;
  return ((first * 10 + second) * 126 + third) * 10 + fourth;
}

uint32_t gb_bytes(uint32_t index) {
  return 0x81308130 + (index / 12'600 << 24 | index / 1260 % 10 << 16 | index / 10 % 126 << 8 | index % 10);
}

class Iconv {
 public:
  explicit Iconv(const LegacyCharset& charset) : handle_(iconv_open("UTF-16LE", charset.iconv_name)) {
    if (std::bit_cast<intptr_t>(handle_) == -1) {
      throw Failure("cannot read the character set {}: iconv lacks {}. Install the C library's gconv modules",
                    charset.name, charset.iconv_name);
    }
  }
  Iconv(const Iconv&) = delete;
  Iconv& operator=(const Iconv&) = delete;
  ~Iconv() { iconv_close(handle_); }

  // kUnassigned unless the big-endian bytes are one character of the basic plane.
  char16_t convert(uint32_t bytes) {
    std::array<char, 4> input{};
    size_t input_left = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
      if (bytes >> shift != 0 || shift == 0) input[input_left++] = static_cast<char>(bytes >> shift);
    }
    char16_t code = kUnassigned;
    char* from = input.data();
    char* to = reinterpret_cast<char*>(&code);
    size_t output_left = sizeof code;
    iconv(handle_, &from, &input_left, &to, &output_left);
    return input_left == 0 ? code : kUnassigned;
  }

 private:
  iconv_t handle_;
};

}  // namespace

CodeTable::CodeTable(const LegacyCharset& charset) : charset_(charset) {
  Iconv iconv(charset);
  for (uint32_t byte = 0; byte < singles_.size(); ++byte) {
    singles_[byte] = charset.keeps_ascii && byte < 0x80 ? static_cast<char16_t>(byte) : iconv.convert(byte);
  }
  if (!charset.leads.empty()) {
    pairs_.resize(0x8000, kMalformed);
    for (uint32_t bytes = 0x8000; bytes <= 0xFFFF; ++bytes) {
      if (char16_t* code = slot(bytes)) *code = iconv.convert(bytes);
    }
  }
  if (charset.long_characters == Long::euc_jp) {
    for (uint32_t i = 0; i < kEucSide * kEucSide; ++i) longs_.push_back(iconv.convert(euc_bytes(i)));
  } else if (charset.long_characters == Long::gb18030) {
    for (uint32_t i = 0; i < kGbBasicCount; ++i) longs_.push_back(iconv.convert(gb_bytes(i)));
  }

  for (auto [bytes, last, corrected] : charset.corrections) {
    const bool counts = corrected != kUnassigned && corrected != kReplacementCharacter;
    for (; bytes <= last; ++bytes) {
      if (char16_t* code = slot(bytes)) *code = counts ? corrected++ : corrected;
    }
  }
}

Character CodeTable::read_long(const uint8_t* at, size_t left) const {
  const auto first = [&](size_t count) {
    uint32_t bytes = 0;
    for (size_t i = 0; i < count; ++i) bytes = bytes << 8 | at[i];
    return bytes;
  };
  if (charset_.long_characters == Long::euc_jp && left >= 3) {
    if (const auto index = euc_index(first(3))) return {longs_[*index], 3};
  } else if (charset_.long_characters == Long::gb18030 && left >= 4) {
    if (const auto index = gb_index(first(4))) {
      if (*index < kGbBasicCount) return {longs_[*index], 4};
      const uint32_t supplementary = *index - kGbFirstSupplementary;
      return {supplementary < kSupplementaryCount ? 0x10000 + supplementary : kUnassigned, 4};
    }
  }
  return {kUnassigned, 0};
}

char16_t* CodeTable::slot(uint32_t bytes) {
  if (bytes <= 0xFF) return &singles_[bytes];
  if (bytes <= 0xFFFF) {
    const bool well_formed = among(charset_.leads, bytes >> 8) && among(charset_.trails, bytes & 0xFF);
    return well_formed ? &pairs_[pair_index(bytes >> 8, bytes & 0xFF)] : nullptr;
  }
  const std::optional<uint32_t> index = charset_.long_characters == Long::euc_jp ? euc_index(bytes) : gb_index(bytes);
  return index && *index < longs_.size() ? &longs_[*index] : nullptr;
}

}  // namespace binwake::values
