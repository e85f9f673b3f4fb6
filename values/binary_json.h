#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"

// MySQL's stored form of JSON: a type byte, then the value. Everything here throws DecodeError for damaged bytes.
namespace binwake::values {

// Arrays and objects within one another. The server refuses more than 100.
constexpr size_t kMaxJsonDepth = 256;

// Appends a document as SELECT prints it, less the spaces.
void append_binary_json(Buffer& out, std::string_view document);

enum class JsonType : uint8_t {
  small_object = 0,
  large_object = 1,
  small_array = 2,
  large_array = 3,
  literal = 4,
  int16 = 5,
  uint16 = 6,
  int32 = 7,
  uint32 = 8,
  int64 = 9,
  uint64 = 10,
  float64 = 11,
  string = 12,
  opaque = 15,
};

// A view of exactly one value. Its offsets count from its own start, so its bytes can be moved.
struct JsonValue {
  JsonType type = JsonType::literal;
  std::string_view bytes;

  // An empty document, which a NOT NULL column gets when given no value, is JSON null.
  static JsonValue root_of(std::string_view document);

  bool is_container() const { return type <= JsonType::large_array; }
  bool is_object() const { return type <= JsonType::large_object; }
  // Whether the value stands in place of its offset, in a container with offsets of this width.
  bool is_inlined(size_t offset_bytes) const;
  bool operator==(const JsonValue&) const = default;
};

// Reads the members of an array or object in order: count, size, entries for keys, entries for values, then both.
// Members that together claim more bytes than the container has are refused, so a walk is linear in the document.
class JsonMembers {
 public:
  explicit JsonMembers(JsonValue container);

  // Moves to the next member, or returns false after the last.
  bool next();

  std::string_view key() const { return key_; }  // empty in an array
  JsonValue value() const { return value_; }

 private:
  std::string_view from_offset(uint64_t offset) const;
  void claim(size_t bytes);

  std::string_view bytes_;
  size_t offset_bytes_;
  size_t unclaimed_bytes_;
  std::string_view key_entries_;
  std::string_view value_entries_;
  std::string_view key_;
  JsonValue value_;
};

}  // namespace binwake::values
