#include "base/backoff.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/log.h"
#include "base/random.h"
#include "base/time.h"

namespace binwake {
namespace {

std::mutex retries_mutex;
Retries retries;

}  // namespace

Retries retries_so_far() {
  const std::lock_guard lock(retries_mutex);
  return retries;
}

void sleep_for(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  if (stop.stop_requested()) throw Stopped();
}

std::chrono::milliseconds Backoff::next() {
  const auto ceiling = static_cast<uint64_t>(ceiling_.count());
  ceiling_ = std::min(ceiling_ * 2, kCap);
  return std::chrono::milliseconds(random_between(ceiling / 2, ceiling));
}

void Backoff::wait(std::string_view cause, const std::stop_token& stop) {
  if (stop.stop_requested()) throw Stopped();
  const std::chrono::milliseconds time = next();
  log::warning("{}; trying again in {} ms", cause, time.count());
  {
    const std::lock_guard lock(retries_mutex);
    retries = {retries.count + 1, now_ms(), std::string(cause)};
  }
  sleep_for(time, stop);
}

}  // namespace binwake
