#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>

#include "app/read_ahead.h"
#include "base/errors.h"
#include "checkpoints/checkpoint.h"
#include "mapper/mapper.h"
#include "sink/sink.h"

namespace binwake::app {

// A transaction failed after part of it had joined others in an open commit. Starting again with `alone` set to its
// counter publishes those others before the failure ends the run.
class FailedInCompany : public Failure {
 public:
  FailedInCompany(const Failure& failure, uint64_t counter) : Failure(failure), counter_(counter) {}

  uint64_t counter() const { return counter_; }

 private:
  uint64_t counter_;
};

struct PumpOptions {
  std::chrono::milliseconds commit_interval{250};  // under load; when the reader is idle it commits at once
  std::optional<binlog::Position> until;
  std::optional<uint64_t> alone;  // the counter of a transaction that gets a commit of its own
};

// Moves steps from the reader through the mapper into the sink, and commits only between source transactions.
class Pump {
 public:
  // Makes the sink's records and this checkpoint, which follows them, count.
  using Commit = std::function<void(const checkpoints::Checkpoint&)>;

  Pump(const mapper::Rules& rules, sink::Sink& sink, Commit commit, checkpoints::Checkpoint start, PumpOptions options);

  // Returns, with everything committed, at `until`, at the reader's end, or after a stop request.
  void run(ReadAhead& reader, const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;

  bool take(ReadAhead& reader, std::vector<binlog::Step>& steps);
  void publish(const binlog::Transaction& transaction);
  bool has_records() const { return sink_.records_written() != records_committed_; }
  bool finished() const { return options_.until && checkpoint_.position.has_reached(*options_.until); }
  void commit_if_due(bool idle);
  void commit();

  mapper::Mapper mapper_;
  sink::Sink& sink_;
  Commit commit_;
  checkpoints::Checkpoint checkpoint_;  // after all that the sink has been given
  PumpOptions options_;
  bool moved_ = false;
  uint64_t records_committed_;
  Clock::time_point committed_at_ = Clock::now();
};

}  // namespace binwake::app
