#pragma once

#include <cstdint>
#include <string>

namespace binwake {

// Both ends included.
uint64_t random_between(uint64_t low, uint64_t high);

// Sixteen hex digits that no other process will choose.
std::string random_id();

}  // namespace binwake
