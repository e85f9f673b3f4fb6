#include "pipeline/mapping.h"

#include <algorithm>
#include "base/text.h"
#include "pipeline/cut_over.h"
#include "pipeline/include_stage.h"
#include "pipeline/read_ahead.h"
#include "pipeline/server_log.h"
#include "pipeline/stored_names.h"
#include "snapshot/catalog.h"

namespace binwake::pipeline {
namespace {

using checkpoints::ResumePoint;

constexpr size_t kHoldsListed = 20;
constexpr size_t kFollowersListed = 2000;
constexpr int64_t kMarksAtOnce = 200;

std::string tables_of(const mapper::SeataRule& rule) {
  return to_lower(join(texts_of(rule.undo_logs), ",") + ";" + join(texts_of(rule.global_tables), ","));
}

mapper::GeneratedColumns::AskSource catalog_of(const Mapping::Source& source) {
  if (source.options == nullptr) return {};
  return [source](const TableMap& table) {
    binlog::Server server(source.options->source(), source.stop);
    return snapshot::ordinary_columns(server, table);
  };
}

}  // namespace

Mapping::Mapping(const mapper::Rules& rules, const checkpoints::Checkpoint& start, Source source,
                 std::optional<uint32_t> epoch)
    : rules_(rules),
      source_(std::move(source)),
      mapper_(rules, start.lineage.get(), catalog_of(source_)),
      numbering_(start.numbering),
      epoch_(epoch.value_or(rules.epoch)),
      decisions_(start.decisions.begin(), start.decisions.end()) {
  std::ranges::stable_sort(decisions_, {}, &HoldDecision::counter);
  if (rules.seata.holds) holds_.emplace(rules);
  open_includes();
}

Mapping::~Mapping() = default;

void Mapping::open_includes() {
  if (source_.options == nullptr || rules_.includes().empty()) return;
  includes_ = std::make_unique<IncludeStage>(*source_.options, rules_, mapper_.hiding().lineage(), source_.stop);
}

void Mapping::resume(const ResumePoint& start, RecordSink& sink) {
  const checkpoints::HeldEvents& held = start.held;
  NoSink nowhere;
  if (held.stretches.empty() || source_.options == nullptr) return decide_up_to(start.position.counter, nowhere);
  if (tables_of(rules_.seata) != held.seata_tables) {
    throw UsageError(
        "{}: {} events wait for Seata, and would be lost or repeated without the same `undo_log` and `global_table` in "
        "[seata]. Run with the previous configuration file until `binwake status` shows none held; hold = false "
        "releases them at once",
        source_.options->path, held.open.events);
  }
  if (!holds_) holds_.emplace(rules_);
  stretches_.assign(held.stretches.begin(), held.stretches.end());
  is_resuming_ = true;
  if (held.open.each_follower) holds_->know_followers(&*held.open.each_follower, &sink);
  for (const Stretch& stretch : held.stretches) read_again(stretch, stretch.to.value_or(start.position));
  decide_up_to(start.position.counter, nowhere);
  is_resuming_ = false;
  holds_->know_followers(nullptr, nullptr);
  const int64_t in_doubt_after_ms = rules_.seata.in_doubt_after.count();
  holds_->set_in_doubt_after(in_doubt_after_ms);
  if (stretches_.back().in_doubt_after_ms != in_doubt_after_ms) {
    stretches_.back().to = start.position;
    stretches_.push_back({start.position, start.cut_over, in_doubt_after_ms});
  }
  if (held.is_counted && !held.open.each_follower && holds_->counts().followers != held.open.followers) {
    throw UsageError(
        "{}: many events wait behind others for Seata, and the rules or the included tables now produce different "
        "events, so some could be lost or repeated. Run with the previous configuration file until `binwake status` "
        "shows none held; or, to go on with what the rules give now, run `binwake checkpoint reset {}`",
        source_.options->path, start.position.text());
  }
  if (!rules_.seata.holds) holds_->release_all(sink);
  note_holds(nullptr, 0);
  if (!rules_.seata.holds) holds_.reset();
}

void Mapping::read_again(const Stretch& stretch, const binlog::Position& to) {
  ResumePoint point{stretch.from, stretch.cut_over};
  if (point.position.has_reached(to)) return;
  holds_.value().set_in_doubt_after(stretch.in_doubt_after_ms);
  const Options& options = *source_.options;
  const binlog::Server server(options.source(), source_.stop);
  ReadAhead log([&, reading = reader_options(options, rules_, &server)](const std::stop_token& stop) {
    return binlog::read_server(options.source(), reading, stretch.from, stop);
  });
  NoSink nowhere;
  for (std::vector<binlog::Step> steps; !point.position.has_reached(to);) {
    if (source_.stop.stop_requested()) throw Stopped();
    log.take(steps, std::chrono::milliseconds(50));
    for (size_t next = 0, prepared = 0; next < steps.size() && !point.position.has_reached(to); ++next) {
      if (next == prepared) prepared += prepare(std::span(steps).subspan(next), point.position);
      const auto* transaction = std::get_if<binlog::Transaction>(&steps[next]);
      // Another server's log may have later transactions in between.
      if (transaction != nullptr && (to.tracking != binlog::Tracking::by_gtid || to.gtids.contains(transaction->gtid)))
        map(point, *transaction, nowhere);
      point.advance(steps[next]);
    }
  }
  open_includes();  // they have been prepared beyond the stretch
}

size_t Mapping::prepare(std::span<const binlog::Step> steps, const binlog::Position& before,
                        const std::function<void()>& on_wait) {
  return includes_ ? includes_->prepare(steps, before, on_wait) : steps.size();
}

void Mapping::map(const ResumePoint& point, const binlog::Transaction& transaction, RecordSink& sink,
                  mapper::CascadedChanges* cascaded) {
  is_mapping_ = true;
  RecordSink* next = &sink;
  if (holds_) {
    holds_->begin(sink, transaction.counter, transaction.commit_time_ms, end_ && point.position.has_reached(*end_));
    next = &*holds_;
  }
  const checkpoints::SentPart sent = point.sent_of(transaction);
  CutOverFilter filter(sent, *next);
  mapper_.set_epoch(numbering_.epoch_of(transaction.counter, epoch_));
  mapper_.map(transaction, sent.empty() ? *next : filter, includes_ ? &includes_->fetched() : nullptr, cascaded);
  if (holds_) {
    decide_up_to(transaction.counter, sink);
    note_holds(&point, transaction.commit_time_ms);
  }
  is_mapping_ = false;
}

void Mapping::decide_up_to(uint64_t counter, RecordSink& sink) {
  for (; !decisions_.empty() && decisions_.front().counter <= counter; decisions_.pop_front()) {
    if (holds_) holds_->decide(decisions_.front(), sink);
  }
}

bool Mapping::decide(const HoldDecision& decision, RecordSink& sink) {
  if (!holds_ || !holds_->decide(decision, sink)) return false;
  note_holds(nullptr, 0);
  return true;
}

// `point` is the one before the transaction that has just been mapped, if one has.
void Mapping::note_holds(const ResumePoint* point, int64_t time_ms) {
  mapper::SeataHolds& holds = holds_.value();
  if (point != nullptr && holds.changes() == noted_changes_) return;
  noted_changes_ = holds.changes();
  open_ = holds.counts();
  oldest_counter_ = holds.oldest_counter();
  if (!oldest_counter_ && !is_resuming_) {
    stretches_.clear();
    marks_.clear();
  }
  if (!oldest_counter_ || point == nullptr) return;
  if (stretches_.empty())
    return stretches_.push_back({point->position, point->cut_over, rules_.seata.in_doubt_after.count()});
  const int64_t pause = marks_.empty() ? 0 : std::max<int64_t>(1000, (time_ms - marks_.front().first) / kMarksAtOnce);
  if (marks_.empty() || time_ms - marks_.back().first >= pause)
    marks_.push_back({time_ms, {point->position, point->cut_over}});
}

checkpoints::HeldEvents Mapping::held() {
  if (!oldest_counter_) return {};
  while (stretches_.front().to && stretches_.front().to->counter < *oldest_counter_) stretches_.pop_front();
  Stretch& first = stretches_.front();
  for (; !marks_.empty() && marks_.front().second.from.counter < *oldest_counter_; marks_.pop_front()) {
    const Stretch& mark = marks_.front().second;
    if (mark.from.counter > first.from.counter) first = {mark.from, mark.cut_over, first.in_doubt_after_ms, first.to};
  }
  OpenHolds open = open_;
  if (!is_mapping_) {
    open.oldest = holds_.value().oldest(kHoldsListed);
    open.each_follower = holds_.value().followers(kFollowersListed);
  }
  return {{stretches_.begin(), stretches_.end()}, std::move(open), tables_of(rules_.seata), true};
}

}  // namespace binwake::pipeline
