#include "mapper/rule_memory.h"

#include "base/errors.h"

namespace binwake::mapper {

RuleMemory::RuleMemory(size_t limit_bytes) : first_block_(size_t{64} << 10), arena_(first_block_, limit_bytes) {}

std::string_view RuleMemory::copy(std::string_view bytes) {
  auto* place = static_cast<char*>(arena_.allocate(bytes.size() + 1, 1));
  return {place, bytes.copy(place, bytes.size())};
}

void RuleMemory::Arena::release() {
  monotonic_buffer_resource::release();
  used_bytes_ = 0;
}

void* RuleMemory::Arena::do_allocate(size_t bytes, size_t alignment) {
  used_bytes_ += bytes;
  if (used_bytes_ > limit_bytes_) {
    throw Failure(
        "the [[event]] rules need more than {} bytes to hold this transaction's rows. Raise limits.rule_memory",
        limit_bytes_);
  }
  return monotonic_buffer_resource::do_allocate(bytes, alignment);
}

}  // namespace binwake::mapper
