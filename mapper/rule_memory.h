#pragma once

#include <cstddef>
#include <memory_resource>
#include <string_view>
#include <vector>

namespace binwake::mapper {

// All that rules remember of one transaction: counted against a limit, and freed at once.
class RuleMemory {
 public:
  explicit RuleMemory(size_t limit_bytes);

  // Allocating past the limit throws Failure.
  std::pmr::memory_resource* resource() { return &arena_; }
  std::string_view copy(std::string_view bytes);
  void release() { arena_.release(); }

 private:
  // Counts what is handed out, since the arena's own blocks double and are not resident until used.
  class Arena : public std::pmr::monotonic_buffer_resource {
   public:
    Arena(std::vector<std::byte>& first_block, size_t limit_bytes)
        : monotonic_buffer_resource(first_block.data(), first_block.size()), limit_bytes_(limit_bytes) {}
    void release();

   private:
    void* do_allocate(size_t bytes, size_t alignment) override;

    size_t limit_bytes_;
    size_t used_bytes_ = 0;
  };

  std::vector<std::byte> first_block_;
  Arena arena_;
};

}  // namespace binwake::mapper
