#include "base/random.h"

#include <fmt/core.h>

#include <random>

namespace binwake {

uint64_t random_between(uint64_t low, uint64_t high) {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>(low, high)(device);
}

std::string random_id() {
  return fmt::format("{:016x}", random_between(0, UINT64_MAX));
}

}  // namespace binwake
