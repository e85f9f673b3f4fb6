#include "values/temporal.h"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "base/byte_reader.h"
#include "base/errors.h"
#include "values/digits.h"

namespace binwake::values {
namespace {

constexpr int kMicrosecondBits = 24;
constexpr uint32_t kLastHourOfDay = 23;
constexpr uint32_t kLastHourOfTime = 838;

[[noreturn]] void throw_impossible() {
  throw DecodeError("a date or time holds impossible fields");
}

const Temporal& checked(const Temporal& value, uint32_t last_hour) {
  if (value.year > 9999 || value.month > 12 || value.day > 31 || value.hour > last_hour || value.minute > 59 ||
      value.second > 59 || value.microsecond > 999'999) {
    throw_impossible();
  }
  return value;
}

uint32_t bits(uint64_t packed, int lowest, int count) {
  return static_cast<uint32_t>(packed >> lowest & ((uint64_t{1} << count) - 1));
}

// A fraction is stored in hundredths, ten-thousandths or millionths.
uint32_t to_microseconds(uint64_t fraction, uint32_t scale) {
  const uint32_t digits = 2 * fraction_size(scale);
  if (fraction >= kPowersOfTen[digits]) throw_impossible();
  return static_cast<uint32_t>(fraction) * kPowersOfTen[kMaxSecondDigits - digits];
}

uint32_t read_microseconds(ByteReader& in, uint32_t scale) {
  return to_microseconds(in.big_endian(fraction_size(scale)), scale);
}

uint64_t magnitude(int64_t number) {
  return number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number);
}

Temporal time_of(bool negative, uint64_t whole, uint32_t microsecond) {
  return checked({.hour = bits(whole, 12, 28),
                  .minute = bits(whole, 6, 6),
                  .second = bits(whole, 0, 6),
                  .microsecond = microsecond,
                  .negative = negative},
                 kLastHourOfTime);
}

Temporal datetime_of(uint64_t whole, uint32_t microsecond) {
  const uint32_t months = bits(whole, 22, 18);
  return checked({.year = months / 13,
                  .month = months % 13,
                  .day = bits(whole, 17, 5),
                  .hour = bits(whole, 12, 5),
                  .minute = bits(whole, 6, 6),
                  .second = bits(whole, 0, 6),
                  .microsecond = microsecond},
                 kLastHourOfDay);
}

Temporal timestamp_of(uint32_t seconds, uint32_t microsecond) {
  constexpr uint32_t kSecondsPerDay = 86'400;
  if (seconds == 0 && microsecond == 0) return {};
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(seconds / kSecondsPerDay))};
  return {.year = static_cast<uint32_t>(static_cast<int>(date.year())),
          .month = static_cast<uint32_t>(date.month()),
          .day = static_cast<uint32_t>(date.day()),
          .hour = seconds % kSecondsPerDay / 3600,
          .minute = seconds / 60 % 60,
          .second = seconds % 60,
          .microsecond = microsecond};
}

}  // namespace

Temporal read_date(std::string_view stored) {
  const uint64_t packed = ByteReader(stored).little_endian(3);
  return checked({.year = bits(packed, 9, 15), .month = bits(packed, 5, 4), .day = bits(packed, 0, 5)}, 0);
}

// Seconds and fraction together are one signed number, offset so that it sorts as bytes.
Temporal read_time(std::string_view stored, uint32_t scale) {
  const int fraction_bits = static_cast<int>(8 * fraction_size(scale));
  const int64_t number = static_cast<int64_t>(ByteReader(stored).big_endian(3 + fraction_size(scale))) -
                         (int64_t{0x800000} << fraction_bits);
  const uint64_t size = magnitude(number);
  return time_of(number < 0, size >> fraction_bits, to_microseconds(bits(size, 0, fraction_bits), scale));
}

Temporal read_datetime(std::string_view stored, uint32_t scale) {
  ByteReader in(stored);
  const uint64_t whole = in.big_endian(5) ^ uint64_t { 1 } << 39;
  return datetime_of(whole, read_microseconds(in, scale));
}

Temporal read_timestamp(std::string_view stored, uint32_t scale) {
  ByteReader in(stored);
  const auto seconds = static_cast<uint32_t>(in.big_endian(4));
  return timestamp_of(seconds, read_microseconds(in, scale));
}

// The signed decimal number HHMMSS.
Temporal read_old_time(std::string_view stored) {
  const int64_t number = static_cast<int64_t>(ByteReader(stored).little_endian(3) << 40) >> 40;
  const auto digits = static_cast<uint32_t>(magnitude(number));
  return checked(
      {.hour = digits / 10'000, .minute = digits / 100 % 100, .second = digits % 100, .negative = number < 0},
      kLastHourOfTime);
}

// The decimal number YYYYMMDDHHMMSS.
Temporal read_old_datetime(std::string_view stored) {
  const uint64_t number = ByteReader(stored).u64();
  const auto pair = [&](uint64_t unit) { return static_cast<uint32_t>(number / unit % 100); };
  return checked({.year = static_cast<uint32_t>(number / 10'000'000'000),
                  .month = pair(100'000'000),
                  .day = pair(1'000'000),
                  .hour = pair(10'000),
                  .minute = pair(100),
                  .second = pair(1)},
                 kLastHourOfDay);
}

Temporal read_old_timestamp(std::string_view stored) {
  return timestamp_of(ByteReader(stored).u32(), 0);
}

Temporal parse_temporal(std::string_view text) {
  Temporal value{.negative = text.starts_with('-')};
  text.remove_prefix(value.negative ? 1 : 0);
  const bool has_date = text.find('-') != std::string_view::npos;
  const std::array fields = {&value.year,   &value.month,  &value.day,        &value.hour,
                             &value.minute, &value.second, &value.microsecond};
  for (size_t i = has_date ? 0 : 3; i < fields.size() && !text.empty(); ++i) {
    const auto digits = static_cast<size_t>(std::from_chars(text.begin(), text.end(), *fields[i]).ptr - text.begin());
    if (digits > kMaxSecondDigits) throw_impossible();
    if (fields[i] == &value.microsecond) value.microsecond *= kPowersOfTen[kMaxSecondDigits - digits];
    text.remove_prefix(std::min(digits + 1, text.size()));
  }
  return checked(value, has_date ? kLastHourOfDay : kLastHourOfTime);
}

Temporal unpack_time(int64_t packed) {
  const uint64_t size = magnitude(packed);
  return time_of(packed < 0, size >> kMicrosecondBits, bits(size, 0, kMicrosecondBits));
}

Temporal unpack_datetime(int64_t packed) {
  const auto fields = static_cast<uint64_t>(packed);
  return datetime_of(fields >> kMicrosecondBits, bits(fields, 0, kMicrosecondBits));
}

char* put_date(char* at, const Temporal& value) {
  at = put_digits(at, value.year, 4);
  *at++ = '-';
  at = put_digits(at, value.month, 2);
  *at++ = '-';
  return put_digits(at, value.day, 2);
}

char* put_time(char* at, const Temporal& value, uint32_t scale) {
  if (value.negative) *at++ = '-';
  at = value.hour < 100 ? put_digits(at, value.hour, 2) : put_digits(at, value.hour, 3);
  *at++ = ':';
  at = put_digits(at, value.minute, 2);
  *at++ = ':';
  at = put_digits(at, value.second, 2);
  if (scale == 0) return at;
  *at++ = '.';
  put_digits(at, value.microsecond, kMaxSecondDigits);
  return at + scale;
}

}  // namespace binwake::values
