#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace binwake::values {

inline constexpr std::array<uint32_t, 10> kPowersOfTen = {1,       10,        100,        1'000,       10'000,
                                                          100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};

inline constexpr auto kDigitPairs = [] {
  std::array<std::array<char, 2>, 100> pairs{};
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {"0123456789"[i / 10], "0123456789"[i % 10]};
  return pairs;
}();

// Writes the last `width` digits of `number`, with leading zeros.
inline char* put_digits(char* at, uint32_t number, uint32_t width) {
  uint32_t left = width;
  for (; left >= 2; left -= 2, number /= 100) std::memcpy(at + left - 2, kDigitPairs[number % 100].data(), 2);
  if (left == 1) *at = static_cast<char>('0' + number % 10);
  return at + width;
}

}  // namespace binwake::values
