#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace binwake::values {

constexpr uint32_t kMaxSecondDigits = 6;

// The fields as stored: zero months and February 30 are values like any other, and a TIME has up to 838 hours.
struct Temporal {
  uint32_t year = 0;
  uint32_t month = 0;
  uint32_t day = 0;
  uint32_t hour = 0;
  uint32_t minute = 0;
  uint32_t second = 0;
  uint32_t microsecond = 0;
  bool negative = false;
};

// The bytes that follow the whole seconds of a value with `scale` digits after the point.
constexpr uint32_t fraction_size(uint32_t scale) {
  return (scale + 1) / 2;
}

// All readers throw DecodeError for impossible fields. `scale` is at most kMaxSecondDigits. A TIMESTAMP is read in UTC.
Temporal read_date(std::string_view stored);
Temporal read_time(std::string_view stored, uint32_t scale);
Temporal read_datetime(std::string_view stored, uint32_t scale);
Temporal read_timestamp(std::string_view stored, uint32_t scale);

// The formats of tables made before MySQL 5.6.4, which have no fractions.
Temporal read_old_time(std::string_view stored);
Temporal read_old_datetime(std::string_view stored);
Temporal read_old_timestamp(std::string_view stored);

// A date, a time or both, as the server or put_date() and put_time() print them.
Temporal parse_temporal(std::string_view text);

// The 64-bit forms inside JSON documents.
Temporal unpack_time(int64_t packed);
Temporal unpack_datetime(int64_t packed);

// Room for a date, a time and a few bytes around them.
constexpr size_t kTemporalTextBytes = 32;

char* put_date(char* at, const Temporal& value);
char* put_time(char* at, const Temporal& value, uint32_t scale);

}  // namespace binwake::values
