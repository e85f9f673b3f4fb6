#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace binwake {

static_assert(std::endian::native == std::endian::little, "binlog integers are read as the host stores them");

// Reads outside bytes, which it does not own. Every read past the end throws DecodeError.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) throw_short(count);
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  void skip(uint64_t count) { bytes(count); }

  uint8_t u8() { return fixed<uint8_t>(); }
  uint16_t u16() { return fixed<uint16_t>(); }
  uint32_t u32() { return fixed<uint32_t>(); }
  uint64_t u64() { return fixed<uint64_t>(); }

  // `width` is at most 8.
  uint64_t little_endian(size_t width) {
    const std::string_view taken = bytes(width);
    uint64_t value = 0;
    for (size_t i = width; i-- > 0;) value = value << 8 | static_cast<uint8_t>(taken[i]);
    return value;
  }
  uint64_t big_endian(size_t width) {
    uint64_t value = 0;
    for (const char byte : bytes(width)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }
  // The protocol's length-encoded integer.
  uint64_t packed() {
    const uint8_t first = u8();
    return first < 251 ? first : long_packed(first);
  }

  std::string_view rest() const { return rest_; }
  size_t size() const { return rest_.size(); }
  bool empty() const { return rest_.empty(); }

 private:
  template <typename Integer>
  Integer fixed() {
    Integer value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }
  uint64_t long_packed(uint8_t first);
  [[noreturn]] void throw_short(uint64_t wanted) const;

  std::string_view rest_;
};

}  // namespace binwake
