#include "app/pump.h"

#include "base/time.h"

namespace binwake::app {
namespace {

constexpr std::chrono::milliseconds kIdleWait{50};
// While there are no records, the checkpoint still follows the log, so that a purge does not overtake it.
constexpr std::chrono::milliseconds kEmptyCommitInterval{1000};

}  // namespace

Pump::Pump(const mapper::Rules& rules, sink::Sink& sink, Commit commit, checkpoints::Checkpoint start,
           PumpOptions options)
    : mapper_(rules),
      sink_(sink),
      commit_(std::move(commit)),
      checkpoint_(std::move(start)),
      options_(std::move(options)),
      records_committed_(sink.records_written()) {}

void Pump::run(ReadAhead& reader, const std::stop_token& stop) {
  const auto goes_on = [&] { return !stop.stop_requested() && !finished(); };
  for (std::vector<binlog::Step> steps; goes_on() && take(reader, steps);) {
    for (auto step = steps.begin(); step != steps.end() && goes_on(); ++step) {
      if (const auto* transaction = std::get_if<binlog::Transaction>(&*step)) {
        publish(*transaction);
        checkpoint_.position.advance(*transaction);
      } else {
        checkpoint_.position = std::get<binlog::Position>(std::move(*step));
      }
      moved_ = true;
      commit_if_due(false);
    }
    if (steps.empty()) commit_if_due(true);
  }
  commit();
}

bool Pump::take(ReadAhead& reader, std::vector<binlog::Step>& steps) {
  try {
    return reader.take(steps, has_records() ? std::chrono::milliseconds(0) : kIdleWait);
  } catch (const Failure&) {
    commit();  // all before the failure is sound
    throw;
  }
}

void Pump::publish(const binlog::Transaction& transaction) {
  // A large transaction gets the whole of Kafka's transaction timeout to itself.
  if (has_records() && (transaction.changes.spilled() || transaction.counter == options_.alone)) commit();
  const bool in_company = has_records();
  try {
    mapper_.map(transaction, sink_);
  } catch (const Failure& failure) {
    if (sink_.drop_unfinished()) {
      commit();
    } else if (in_company) {
      throw FailedInCompany(failure, transaction.counter);
    }
    throw;
  }
  sink_.end_transaction();
}

void Pump::commit_if_due(bool idle) {
  const Clock::duration age = Clock::now() - committed_at_;
  if (has_records() ? idle || age >= options_.commit_interval : age >= kEmptyCommitInterval) commit();
}

void Pump::commit() {
  if (!moved_ && !has_records()) return;
  checkpoint_.written_ms = now_ms();
  commit_(checkpoint_);
  moved_ = false;
  records_committed_ = sink_.records_written();
  committed_at_ = Clock::now();
}

}  // namespace binwake::app
