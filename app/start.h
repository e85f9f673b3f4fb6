#pragma once

#include <optional>
#include <stop_token>

#include "app/config.h"
#include "app/read_ahead.h"
#include "binlog/server.h"
#include "checkpoints/checkpoint.h"

namespace binwake::app {

// A session with a source that has the settings it needs.
binlog::Server connect_source(const Config& config, const std::stop_token& stop);

// Like binlog::locate(), and finds a saved name in Kafka too.
binlog::Position find_position(const Config& config, binlog::Server& server, const binlog::Place& place,
                               const std::stop_token& stop, bool by_file = false);

// Where to go on: at the stored checkpoint, or at `start` if there is none, or if the epoch was raised because the
// source no longer has it. Throws Failure, with the remedy, if the source cannot go on from it.
checkpoints::Checkpoint starting_point(const Config& config, binlog::Server& server,
                                       const std::optional<checkpoints::Checkpoint>& stored,
                                       const std::function<binlog::Position()>& start);

// Rethrows the PositionLost being handled, with what to do about a pipeline's lost position.
[[noreturn]] void explain_lost_position(const Config& config);

binlog::ReaderOptions reader_options(const Config& config);
ReadAhead::OpenReader follow_source(const Config& config, const binlog::Server& server, const binlog::Position& start);

}  // namespace binwake::app
