#include "base/buffer.h"

#include <algorithm>
#include <new>

namespace binwake {

void Buffer::grow(size_t bytes) {
  constexpr size_t kFirstCapacity = 1000;
  const size_t capacity = std::max({kFirstCapacity, capacity_ * 2, size_ + bytes + 1});
  char* old = data_.release();
  auto* grown = static_cast<char*>(std::realloc(old, capacity));
  data_.reset(grown != nullptr ? grown : old);
  if (grown == nullptr) throw std::bad_alloc();
  capacity_ = capacity;
}

}  // namespace binwake
