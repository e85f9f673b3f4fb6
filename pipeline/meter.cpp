#include "pipeline/meter.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/text.h"
#include "base/time.h"

namespace binwake::pipeline {
namespace {

using checkpoints::Checkpoint;
using monitor::counter;
using monitor::gauge;

constexpr size_t kMaxXaListed = 100;
constexpr size_t kMaxColumnsListed = 20;
constexpr int64_t kStaleSightingMs = 3 * SourceSighting::kInterval.count();

double oldest_xa_seconds(const binlog::Position& position, int64_t now) {
  double oldest = 0;
  for (const auto& [xid, prepared] : position.prepared) {
    if (prepared.time_ms > 0) oldest = std::max(oldest, seconds_between(prepared.time_ms, now));
  }
  return oldest;
}

template <typename Counts>
std::vector<monitor::Count> busiest_first(const Counts& counts) {
  std::vector<monitor::Count> sorted;
  for (const auto& [name, events] : counts) {
    if (events > 0) sorted.push_back({name, events});
  }
  std::ranges::sort(sorted, [](const monitor::Count& left, const monitor::Count& right) {
    return left.events != right.events ? left.events > right.events : left.name < right.name;
  });
  return sorted;
}

void add_checkpoint_facts(monitor::Report& report, const std::optional<Checkpoint>& known, int64_t now) {
  const Checkpoint checkpoint = known.value_or(Checkpoint());
  const binlog::Position& position = checkpoint.position;
  const auto if_known = [&](auto value) { return known ? std::optional<double>(value) : std::nullopt; };
  size_t tables = 0;
  uint64_t rows = 0;
  for (const SnapshotJob& job : checkpoint.snapshots.jobs) {
    tables += job.tables.size();
    rows += job.tables.empty() ? 0 : job.rows;
  }
  monitor::Part& pipeline = report.process;
  pipeline.facts.insert(
      pipeline.facts.end(),
      {gauge("checkpoint_age_seconds", "Since the checkpoint was stored; it grows while the source is idle.",
             if_known(seconds_between(checkpoint.written_ms, now))),
       gauge("snapshot_tables_pending", "Tables that wait for a snapshot, or are being read.", if_known(tables)),
       gauge("snapshot_rows", "Rows that the pending snapshots have published.", if_known(rows)),
       gauge("links", "Rows whose keys are kept, so that cascades can be followed.",
             if_known(checkpoint.links.entries)),
       gauge("link_tables_loading", "Tables whose links are not complete.", if_known(checkpoint.links.loading)),
       gauge("xa_open", "XA transactions that are prepared and have no outcome.", if_known(position.prepared.size())),
       gauge("xa_oldest_age_seconds", "Since the oldest of them was prepared.",
             if_known(oldest_xa_seconds(position, now)))});
  if (!known) return;
  if (!position.log.name.empty())
    pipeline.notes.emplace_back("position", binlog::FileOffset{position.log.name, position.offset}.text());
  if (!position.gtids.empty()) pipeline.notes.emplace_back("gtids", position.gtids.text());
  for (const auto& [xid, prepared] : position.prepared) {
    report.open_xa.push_back(
        {xid, prepared.at.text(), prepared.time_ms > 0 ? seconds_between(prepared.time_ms, now) : 0});
  }
  std::ranges::sort(report.open_xa, std::greater(), &monitor::OpenXa::age_seconds);
  report.open_xa.resize(std::min(report.open_xa.size(), kMaxXaListed));
}

}  // namespace

PipelineMeter::CommitCounter::CommitCounter(PipelineMeter& meter, sink::Sink& sink, Commit& commit) : meter_(meter) {
  commit = [&meter, &sink, inner = commit,
            counted = std::make_shared<sink::Sink::Totals>()](const Checkpoint& checkpoint) {
    const auto began = std::chrono::steady_clock::now();
    inner(checkpoint);
    meter.note_checkpoint(checkpoint);
    const sink::Sink::Totals before = std::exchange(*counted, sink.totals());
    const std::lock_guard lock(meter.mutex_);
    meter.commits_.observe(std::chrono::steady_clock::now() - began);
    meter.tally_.take_from(sink.tally());
    meter.totals_.records += counted->records - before.records;
    meter.totals_.bytes += counted->bytes - before.bytes;
    meter.totals_.dead_letters += counted->dead_letters - before.dead_letters;
    meter.totals_.incomplete += counted->incomplete - before.incomplete;
  };
}

PipelineMeter::PipelineMeter(const mapper::Rules& rules) : rules_(rules), started_ms_(now_ms()) {}

void PipelineMeter::set_state(State state) {
  state_ = state;
  const std::lock_guard lock(mutex_);
  // A standby does not poll, so what it last saw of a polled source says nothing of the lag.
  if (state == State::standby && source_ && source_->logs.empty()) source_.reset();
}

void PipelineMeter::note_checkpoint(const Checkpoint& checkpoint) {
  const std::lock_guard lock(mutex_);
  if (!checkpoint_ || &checkpoint_->lineage.get() != &checkpoint.lineage.get())
    unnamed_columns_ = rules_.hiding(checkpoint.lineage.get()).unnamed_columns();
  checkpoint_ = checkpoint;
  snapshots_.note(checkpoint.snapshots, now_ms());
  note_progress();
}

void PipelineMeter::note_source(SourceSighting sighting) {
  const std::lock_guard lock(mutex_);
  source_ = std::move(sighting);
  note_progress();
}

void PipelineMeter::note_spill(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  ++spilled_transactions_;
  spilled_bytes_ += bytes;
}

std::vector<TableName> PipelineMeter::unsized_tables() const {
  const std::lock_guard lock(mutex_);
  return checkpoint_ ? snapshots_.unsized_tables(checkpoint_->snapshots) : std::vector<TableName>();
}

void PipelineMeter::note_size(const TableName& table, std::optional<uint64_t> rows) {
  const std::lock_guard lock(mutex_);
  snapshots_.note_size(table, rows);
}

void PipelineMeter::note_progress() {
  if (checkpoint_ && source_ && !source_->has_backlog && checkpoint_->position.has_reached(source_->end))
    caught_up_ms_ = source_->time_ms;
}

// The last commit's time alone would call an idle source's quiet hour lag.
std::optional<double> PipelineMeter::lag_seconds(int64_t now) const {
  if (!checkpoint_ || !source_) return std::nullopt;
  if (caught_up_ms_ == source_->time_ms && now - caught_up_ms_ < kStaleSightingMs) return 0;
  const int64_t published_until = std::max(caught_up_ms_, checkpoint_->position.commit_time_ms);
  return seconds_between(published_until > 0 ? published_until : started_ms_, now);
}

void PipelineMeter::add_source_facts(monitor::Report& report, int64_t now) const {
  std::optional<double> bytes_behind;
  std::optional<double> logs_spare;
  std::optional<double> seconds_spare;
  if (checkpoint_ && source_) {
    const binlog::Position& position = checkpoint_->position;
    const checkpoints::HeldEvents& held = checkpoint_->held;
    if (source_->expiry_seconds > 0) {
      const double oldest_hold = held.open.oldest.empty() ? 0 : seconds_between(held.open.oldest.front().time_ms, now);
      seconds_spare = source_->expiry_seconds -
                      std::max({lag_seconds(now).value_or(0), oldest_xa_seconds(position, now), oldest_hold});
    }
    if (!source_->logs.empty() && position.log.server == source_->end.log.server) {
      uint32_t oldest_needed = position.log.number;
      for (const auto& [xid, prepared] : position.prepared) {
        if (prepared.server == position.log.server)
          oldest_needed = std::min(oldest_needed, binlog::log_number(prepared.at.file));
      }
      if (!held.stretches.empty() && held.stretches.front().from.log.server == position.log.server)
        oldest_needed = std::min(oldest_needed, held.stretches.front().from.log.number);
      uint64_t bytes = 0;
      for (const binlog::FileOffset& log : source_->logs) {
        if (binlog::log_number(log.file) >= position.log.number) bytes += log.offset;
      }
      bytes_behind = bytes - std::min(bytes, position.offset);
      logs_spare = static_cast<double>(oldest_needed) - binlog::log_number(source_->logs.front().file);
    }
  }
  monitor::Part& pipeline = report.process;
  pipeline.facts.insert(
      pipeline.facts.end(),
      {gauge("lag_bytes", "Of binlog after the checkpoint.", bytes_behind),
       gauge("purge_margin_seconds", "Until the source may let a binlog expire that is still needed.", seconds_spare),
       gauge("purge_margin_logs", "Binlog files that can be purged before one that is still needed.", logs_spare),
       gauge("source_up", "1 if the source has answered in the last few seconds.",
             source_ && now - source_->time_ms < kStaleSightingMs ? 1 : 0)});
  if (!source_) return;
  pipeline.notes.emplace_back("source", source_->address);
  // A source that is polled is asked only while all else works, so its silence proves nothing.
  if (!source_->logs.empty() && now - source_->time_ms >= kStaleSightingMs)
    report.source_silent_seconds = seconds_between(source_->time_ms, now);
}

void PipelineMeter::add_hold_facts(monitor::Report& report, const Checkpoint& checkpoint, int64_t now) const {
  // By the log's clock, so that a backlog puts nothing in doubt.
  const int64_t log_time = lag_seconds(now) == 0 ? now : checkpoint.position.commit_time_ms;
  const OpenHolds& open = checkpoint.held.open;
  Names holds;
  size_t in_doubt = 0;
  for (const auto& [xid, branch, time_ms] : open.oldest) {
    const bool is_in_doubt = log_time - time_ms > rules_.seata.in_doubt_after.count();
    in_doubt += is_in_doubt ? 1 : 0;
    holds.push_back(fmt::format("{} for {}{}", xid,
                                monitor::amount_of("age_seconds", seconds_between(time_ms, log_time)),
                                is_in_doubt ? ", in doubt" : ""));
  }
  monitor::Part& pipeline = report.process;
  pipeline.facts.insert(
      pipeline.facts.end(),
      {gauge("seata_holds", "Seata branches whose events wait for their outcome.", open.branches),
       gauge("seata_held_events", "Their events, and those that wait behind them.", open.events),
       gauge("seata_oldest_hold_age_seconds", "Since the oldest of those branches committed.",
             open.oldest.empty() ? 0 : seconds_between(open.oldest.front().time_ms, log_time)),
       gauge("seata_holds_in_doubt", "Those of the 20 oldest that are older than seata.in_doubt_after.", in_doubt)});
  if (!holds.empty()) pipeline.notes.emplace_back("seata_oldest_holds", join(holds, "; "));
}

monitor::Report PipelineMeter::report() const {
  const int64_t now = now_ms();
  const State state = state_;
  const Retries retries = retries_so_far();
  const std::lock_guard lock(mutex_);
  monitor::Report report{
      "run", {rules_.pipeline, {"starting", "standby", "publishing", "retrying"}, static_cast<size_t>(state)}};
  report.process.ready = state == State::standby || state == State::publishing;
  report.process.facts = {
      gauge("lag_seconds", "How long the oldest transaction that is not published has waited.", lag_seconds(now)),
      counter("events", "Records committed to Kafka.", totals_.records),
      counter("event_bytes", "Their keys and values, before compression.", totals_.bytes),
      counter("dead_letters", "Events that were set aside and not published.", totals_.dead_letters),
      counter("incomplete_events", "Domain events with an include that could not be known.", totals_.incomplete),
      counter("retries", "Waits before trying the source or Kafka again.", retries.count),
      counter("spilled_transactions", "Transactions that went through a file for their size.", spilled_transactions_),
      counter("spilled_bytes", "Their size.", spilled_bytes_),
      gauge("unnamed_hidden_columns", "Columns that stay hidden after a change of schema, until the file names them.",
            unnamed_columns_.size())};
  if (!unnamed_columns_.empty()) {
    const auto shown = static_cast<ptrdiff_t>(std::min(unnamed_columns_.size(), kMaxColumnsListed));
    report.process.notes.emplace_back("hidden_columns",
                                      join({unnamed_columns_.begin(), unnamed_columns_.begin() + shown}, ". "));
  }
  add_source_facts(report, now);
  add_checkpoint_facts(report, checkpoint_, now);
  add_hold_facts(report, checkpoint_.value_or(Checkpoint()), now);
  if (retries.count > 0)
    report.process.notes.emplace_back("last_retry", format_time(retries.time_ms) + " " + retries.cause);
  report.commits = commits_;
  report.tables = busiest_first(tally_.by_table());
  report.rules = busiest_first(tally_.by_rule());
  if (checkpoint_) report.snapshots = snapshots_.report(checkpoint_->snapshots, now);
  return report;
}

}  // namespace binwake::pipeline
