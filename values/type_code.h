#pragma once

#include <cstdint>

namespace binwake::values {

// The servers' numbers for types, as table maps and opaque JSON values hold them.
enum class TypeCode : uint8_t {
  old_decimal = 0,
  tinyint = 1,
  smallint = 2,
  integer = 3,
  float32 = 4,
  float64 = 5,
  old_timestamp = 7,
  bigint = 8,
  mediumint = 9,
  date = 10,
  old_time = 11,
  old_datetime = 12,
  year = 13,
  varchar = 15,
  bit = 16,
  timestamp = 17,
  datetime = 18,
  time = 19,
  typed_array = 20,
  compressed_blob = 140,
  compressed_varchar = 141,
  vector = 242,
  json = 245,
  decimal = 246,
  enumeration = 247,
  set = 248,
  blob = 252,
  var_string = 253,
  string = 254,
  geometry = 255,
};

}  // namespace binwake::values
