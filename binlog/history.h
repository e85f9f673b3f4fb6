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

// Throws PositionLost unless the position is part of this server's history and all after it is still in its logs.
// The message gives the cause; the remedy depends on where the position came from.
void verify_position(Server& server, const Position& position);

}  // namespace binwake::binlog
