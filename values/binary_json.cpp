#include "values/binary_json.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/byte_reader.h"
#include "base/errors.h"
#include "base/json_text.h"
#include "values/decimal.h"
#include "values/temporal.h"
#include "values/type_code.h"

namespace binwake::values {
namespace {

size_t offset_bytes_of(JsonType container) {
  return container == JsonType::large_object || container == JsonType::large_array ? 4 : 2;
}

uint32_t read_offset(ByteReader& in, size_t offset_bytes) {
  return offset_bytes == 2 ? in.u16() : in.u32();
}

// Bytes after their length, which takes 7 bits of each of up to 5 bytes.
std::string_view read_counted(ByteReader& in) {
  uint64_t size = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const uint8_t byte = in.u8();
    size |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return in.bytes(size);
  }
  throw DecodeError("a length in a JSON document does not end");
}

JsonValue value_at(JsonType type, std::string_view bytes) {
  ByteReader in(bytes);
  switch (type) {
    case JsonType::small_object:
    case JsonType::large_object:
    case JsonType::small_array:
    case JsonType::large_array: {
      ByteReader header(bytes);
      header.skip(offset_bytes_of(type));
      return {type, in.bytes(read_offset(header, offset_bytes_of(type)))};
    }
    case JsonType::literal: return {type, in.bytes(1)};
    case JsonType::int16:
    case JsonType::uint16: return {type, in.bytes(2)};
    case JsonType::int32:
    case JsonType::uint32: return {type, in.bytes(4)};
    case JsonType::int64:
    case JsonType::uint64:
    case JsonType::float64: return {type, in.bytes(8)};
    case JsonType::opaque: in.skip(1); [[fallthrough]];
    case JsonType::string: read_counted(in); return {type, bytes.substr(0, bytes.size() - in.size())};
  }
  throw DecodeError("a JSON document holds the unknown type {}", static_cast<int>(type));
}

// The shortest digits, laid out as the server does: with an exponent only far from the point, and never like an
// integer.
void append_double(Buffer& out, double number) {
  constexpr int kMaxPlainExponent = 14;
  constexpr int kMinPlainExponent = -15;
  if (!std::isfinite(number)) throw DecodeError("a JSON document holds a number that is not finite");
  std::array<char, 48> text;
  const auto print = [&](std::chars_format format) {
    return std::string_view(text.data(), std::to_chars(text.begin(), text.end(), number, format).ptr);
  };
  const std::string_view scientific = print(std::chars_format::scientific);
  const std::string_view mantissa = scientific.substr(0, scientific.find('e'));
  std::string_view power = scientific.substr(mantissa.size() + 1);
  if (power.front() == '+') power.remove_prefix(1);
  int exponent = 0;
  std::from_chars(power.data(), power.data() + power.size(), exponent);

  const bool whole = number == std::trunc(number);
  if (exponent < kMinPlainExponent || (exponent > kMaxPlainExponent && whole)) {
    out.append(mantissa);
    out.append('e');
    out.append_number(exponent);
  } else {
    out.append(print(std::chars_format::fixed));
    if (whole) out.append(".0");
  }
}

void append_temporal(Buffer& out, TypeCode type, std::string_view bytes) {
  const auto packed = static_cast<int64_t>(ByteReader(bytes).u64());
  char* at = out.reserve(kTemporalTextBytes);
  *at++ = '"';
  if (type == TypeCode::old_time) {
    at = put_time(at, unpack_time(packed), kMaxSecondDigits);
  } else {
    const Temporal value = unpack_datetime(packed);
    at = put_date(at, value);
    if (type != TypeCode::date) {
      *at++ = ' ';
      at = put_time(at, value, kMaxSecondDigits);
    }
  }
  *at++ = '"';
  out.commit(at);
}

// The server breaks its base64 into lines of 76 digits.
void append_other_opaque(Buffer& out, TypeCode type, std::string_view bytes) {
  constexpr size_t kLineBytes = 57;
  out.append("\"base64:type");
  out.append_number(static_cast<int>(type));
  out.append(':');
  for (size_t done = 0; done < bytes.size(); done += kLineBytes) {
    if (done > 0) out.append("\\n");
    append_base64(out, bytes.substr(done, kLineBytes));
  }
  out.append('"');
}

// An SQL value that JSON has no type for.
void append_opaque(Buffer& out, ByteReader in) {
  const TypeCode type{in.u8()};
  ByteReader data(read_counted(in));
  switch (type) {
    case TypeCode::decimal: {
      const uint8_t precision = data.u8();
      const uint8_t scale = data.u8();
      return append_decimal(out, precision, scale, data.rest());
    }
    case TypeCode::date:
    case TypeCode::old_time:
    case TypeCode::old_datetime:
    case TypeCode::old_timestamp: return append_temporal(out, type, data.rest());
    case TypeCode::var_string: return append_json_string(out, data.rest());
    default: return append_other_opaque(out, type, data.rest());
  }
}

void append_literal(Buffer& out, uint8_t literal) {
  constexpr std::array<std::string_view, 3> kWords = {"null", "true", "false"};
  if (literal >= kWords.size()) throw DecodeError("a JSON document holds the unknown literal {}", literal);
  out.append(kWords[literal]);
}

void append_value(Buffer& out, JsonValue value, size_t depth);

void append_container(Buffer& out, JsonValue container, size_t depth) {
  if (depth >= kMaxJsonDepth) throw DecodeError("a JSON document is nested deeper than {} levels", kMaxJsonDepth);
  out.append(container.is_object() ? '{' : '[');
  JsonMembers members(container);
  for (bool first = true; members.next(); first = false) {
    if (!first) out.append(',');
    if (container.is_object()) {
      append_json_string(out, members.key());
      out.append(':');
    }
    append_value(out, members.value(), depth + 1);
  }
  out.append(container.is_object() ? '}' : ']');
}

void append_value(Buffer& out, JsonValue value, size_t depth) {
  ByteReader in(value.bytes);
  switch (value.type) {
    case JsonType::small_object:
    case JsonType::large_object:
    case JsonType::small_array:
    case JsonType::large_array: return append_container(out, value, depth);
    case JsonType::literal: return append_literal(out, in.u8());
    case JsonType::int16: return out.append_number(static_cast<int16_t>(in.u16()));
    case JsonType::uint16: return out.append_number(in.u16());
    case JsonType::int32: return out.append_number(static_cast<int32_t>(in.u32()));
    case JsonType::uint32: return out.append_number(in.u32());
    case JsonType::int64: return out.append_number(static_cast<int64_t>(in.u64()));
    case JsonType::uint64: return out.append_number(in.u64());
    case JsonType::float64: return append_double(out, std::bit_cast<double>(in.u64()));
    case JsonType::string: return append_json_string(out, read_counted(in));
    case JsonType::opaque: return append_opaque(out, in);
  }
}

}  // namespace

void append_binary_json(Buffer& out, std::string_view document) {
  append_value(out, JsonValue::root_of(document), 0);
}

JsonValue JsonValue::root_of(std::string_view document) {
  if (document.empty()) return {JsonType::literal, {"\0", 1}};
  return value_at(static_cast<JsonType>(document.front()), document.substr(1));
}

bool JsonValue::is_inlined(size_t offset_bytes) const {
  return type >= JsonType::literal && type <= (offset_bytes == 2 ? JsonType::uint16 : JsonType::uint32);
}

JsonMembers::JsonMembers(JsonValue container)
    : bytes_(container.bytes), offset_bytes_(offset_bytes_of(container.type)) {
  ByteReader in(bytes_);
  const uint64_t count = read_offset(in, offset_bytes_);
  in.skip(offset_bytes_);
  if (container.is_object()) key_entries_ = in.bytes(count * (offset_bytes_ + sizeof(uint16_t)));
  value_entries_ = in.bytes(count * (1 + offset_bytes_));
  unclaimed_bytes_ = in.size();
}

bool JsonMembers::next() {
  if (value_entries_.empty()) return false;
  if (!key_entries_.empty()) {
    ByteReader keys(key_entries_);
    ByteReader key(from_offset(read_offset(keys, offset_bytes_)));
    key_ = key.bytes(keys.u16());
    claim(key_.size());
    key_entries_ = keys.rest();
  }
  ByteReader values(value_entries_);
  value_.type = JsonType{values.u8()};
  if (value_.is_inlined(offset_bytes_)) {
    value_ = value_at(value_.type, values.bytes(offset_bytes_));
  } else {
    value_ = value_at(value_.type, from_offset(read_offset(values, offset_bytes_)));
    claim(value_.bytes.size());
  }
  value_entries_ = values.rest();
  return true;
}

std::string_view JsonMembers::from_offset(uint64_t offset) const {
  if (offset > bytes_.size()) throw DecodeError("an offset in a JSON document points outside it");
  return bytes_.substr(offset);
}

void JsonMembers::claim(size_t bytes) {
  if (bytes > unclaimed_bytes_) throw DecodeError("the values of a JSON document overlap");
  unclaimed_bytes_ -= bytes;
}

}  // namespace binwake::values
