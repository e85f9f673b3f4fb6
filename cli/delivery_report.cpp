#include "cli/delivery_report.h"

#include <algorithm>

#include "base/time.h"

namespace binwake::cli {
namespace {

using monitor::counter;
using monitor::gauge;
using State = deliver::BlockMeter::State;

monitor::Part part_of(const std::string& name, State state, double lag_seconds, uint64_t events) {
  return {name,
          {"delivering", "starting", "retrying", "stopped"},
          static_cast<size_t>(state),
          state == State::delivering,
          {gauge("lag_seconds", "Since the oldest in-flight event was committed at the source.", lag_seconds),
           counter("events", "Events that the target has confirmed.", events)}};
}

void add_verification(std::vector<monitor::Fact>& facts, const deliver::BlockMeter& meter) {
  const int64_t ended_ms = meter.verified_ms;
  const auto if_ended = [&](auto value) {
    return ended_ms > 0 ? std::optional(static_cast<double>(value)) : std::nullopt;
  };
  facts.insert(facts.end(),
               {gauge("verify_age_seconds", "Since the last full pass of verification ended.",
                      if_ended(seconds_between(ended_ms, now_ms()))),
                gauge("verify_compared", "Documents that it compared.", if_ended(meter.compared.load())),
                gauge("verify_differences", "Documents that it found missing, stale or extra.",
                      if_ended(meter.differences.load())),
                gauge("verify_repaired", "Those of them that it repaired.", if_ended(meter.repaired.load()))});
}

}  // namespace

monitor::Report report_of(const std::string& pipeline, const BlockMeters& meters) {
  monitor::Report report{"deliver"};
  State worst = State::delivering;
  double greatest_lag = 0;
  uint64_t all_events = 0;
  for (const auto& [name, meter] : meters) {
    const State state = meter.state;
    const int64_t oldest_ms = meter.oldest_ms;
    const uint64_t events = meter.events;
    const double lag = oldest_ms == 0 ? 0 : seconds_between(oldest_ms, now_ms());
    std::vector<monitor::Fact>& facts = report.blocks.emplace_back(part_of(name, state, lag, events)).facts;
    facts.push_back(counter("dead_letters", "Events that were set aside and not delivered.", meter.dead_letters));
    facts.push_back(counter("retries", "Waits before trying the target or an event again.", meter.retries));
    if (meter.verifies) add_verification(facts, meter);
    report.blocks.back().has_failed = meter.has_failed;
    worst = std::max(worst, state);
    greatest_lag = std::max(greatest_lag, lag);
    all_events += events;
  }
  report.process = part_of(pipeline, worst, greatest_lag, all_events);
  return report;
}

}  // namespace binwake::cli
