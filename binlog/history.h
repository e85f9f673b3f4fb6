#pragma once

#include "base/errors.h"
#include "binlog/position.h"
#include "binlog/server.h"

namespace binwake::binlog {

// The server cannot send all that follows a position.
class PositionLost : public Failure {
 public:
  using Failure::Failure;
};

// It has deleted logs that are still needed.
class PositionPurged : public PositionLost {
 public:
  using PositionLost::PositionLost;
};

// The server lacks some of what led to it, and is a replica that may yet get it.
class SourceBehind : public Transient {
 public:
  using Transient::Transient;
};

// Its next transaction has no GTID, so a stream by GTID could leave it out.
class GtidsInterrupted : public PositionLost {
 public:
  GtidsInterrupted(const PositionLost& cause, FileOffset next) : PositionLost(cause), next_(std::move(next)) {}

  const FileOffset& next() const { return next_; }

 private:
  FileOffset next_;
};

// Throws PositionLost unless the position is part of this server's history and all after it is still in its logs.
// The message gives the cause; the remedy depends on where the position came from.
void verify_position(Server& server, const Position& position);

}  // namespace binwake::binlog
