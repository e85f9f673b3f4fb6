#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/buffer.h"
#include "binlog/event.h"

struct ZSTD_DCtx_s;

namespace binwake::binlog {

// The most that one compressed transaction may inflate to.
constexpr uint64_t kMaxPayloadBytes = uint64_t{64} << 30;

// Unpacks MySQL's compressed transactions, holding one inner event at a time.
class PayloadReader {
 public:
  // Inner events take the payload's own place in the log.
  void for_each_event(const Event& payload, size_t max_event_bytes, const std::function<void(const Event&)>& take);

 private:
  struct Free {
    void operator()(ZSTD_DCtx_s* context) const;
  };

  void fill_to(size_t size);

  std::unique_ptr<ZSTD_DCtx_s, Free> context_;
  std::string_view input_;
  bool compressed_ = false;
  Buffer event_;
};

}  // namespace binwake::binlog
