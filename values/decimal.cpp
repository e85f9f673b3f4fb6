#include "values/decimal.h"

#include <algorithm>

#include "base/errors.h"
#include "values/digits.h"

namespace binwake::values {
namespace {

// A column has at most 65 digits, but a computed value inside JSON can have the server's nine full groups.
constexpr uint32_t kMaxPrecision = 81;
constexpr uint32_t kGroupDigits = 9;
constexpr std::array<uint32_t, kGroupDigits + 1> kGroupBytes = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

uint32_t bytes_for(uint32_t digits) {
  return digits / kGroupDigits * kGroupBytes[kGroupDigits] + kGroupBytes[digits % kGroupDigits];
}

// Digits are stored in big-endian groups of nine, counted from the point. The first bit is set unless the value is
// negative, and then all bits are inverted.
class Groups {
 public:
  explicit Groups(std::string_view stored) : at_(stored.data()), invert_((*at_ & 0x80) != 0 ? 0 : 0xFF) {}

  bool negative() const { return invert_ != 0; }

  uint32_t next(uint32_t digits) {
    uint32_t group = 0;
    for (uint32_t i = 0; i < kGroupBytes[digits]; ++i) {
      group = group << 8 | (static_cast<uint8_t>(*at_++) ^ invert_ ^ std::exchange(sign_bit_, 0));
    }
    if (group >= kPowersOfTen[digits]) throw DecodeError("a DECIMAL holds impossible digits");
    return group;
  }

 private:
  const char* at_;
  uint32_t invert_;
  uint32_t sign_bit_ = 0x80;
};

}  // namespace

uint32_t decimal_size(uint32_t precision, uint32_t scale) {
  if (precision == 0 || precision > kMaxPrecision || scale > precision) {
    throw DecodeError("DECIMAL({},{}) is not a possible type", precision, scale);
  }
  return bytes_for(precision - scale) + bytes_for(scale);
}

void append_decimal(Buffer& out, uint32_t precision, uint32_t scale, std::string_view stored) {
  if (stored.size() != decimal_size(precision, scale)) {
    throw DecodeError("a DECIMAL({},{}) cannot take {} bytes", precision, scale, stored.size());
  }
  Groups groups(stored);
  char* at = out.reserve(precision + sizeof "-0.");
  if (groups.negative()) *at++ = '-';

  const char* first_digit = at;
  for (uint32_t left = precision - scale; left > 0;) {
    const uint32_t digits = (left - 1) % kGroupDigits + 1;
    const uint32_t group = groups.next(digits);
    if (at != first_digit) {
      at = put_digits(at, group, kGroupDigits);
    } else if (group != 0) {
      at = std::to_chars(at, at + digits, group).ptr;
    }
    left -= digits;
  }
  if (at == first_digit) *at++ = '0';

  if (scale > 0) *at++ = '.';
  for (uint32_t left = scale; left > 0;) {
    const uint32_t digits = std::min(left, kGroupDigits);
    at = put_digits(at, groups.next(digits), digits);
    left -= digits;
  }
  out.commit(at);
}

}  // namespace binwake::values
