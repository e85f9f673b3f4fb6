#include "base/byte_reader.h"

#include "base/errors.h"

namespace binwake {

uint64_t ByteReader::long_packed(uint8_t first) {
  switch (first) {
    case 252: return u16();
    case 253: return little_endian(3);
    case 254: return u64();
    default: throw DecodeError("a length begins with the impossible byte {}", first);
  }
}

void ByteReader::throw_short(uint64_t wanted) const {
  throw DecodeError("a field needs {} bytes where {} are left", wanted, rest_.size());
}

}  // namespace binwake
