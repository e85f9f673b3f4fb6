#include "monitor/history.h"

namespace binwake::monitor {

void History::add(const Report& report, std::chrono::steady_clock::time_point now) {
  Sample sample{now, report.process.fact("events").value_or(0), std::nullopt, report.process.fact("lag_seconds"),
                report.commits};
  if (!samples_.empty()) {
    const Sample& last = samples_.back();
    sample.events_per_second = (sample.events - last.events) / std::chrono::duration<double>(now - last.time).count();
  }
  samples_.push_back(sample);
  while (now - samples_.front().time > kSpan) samples_.pop_front();
}

void History::complete(Report& report) const {
  if (!report.commits) return;
  const Histogram earlier = samples_.empty() ? Histogram() : samples_.front().commits.value_or(Histogram());
  const auto commits = static_cast<double>(report.commits->count - earlier.count);
  const double seconds = report.commits->sum_seconds - earlier.sum_seconds;
  report.process.facts.insert(report.process.facts.begin() + 1,
                              gauge("commit_mean_seconds", "What a Kafka commit has taken in the last five minutes.",
                                    commits > 0 ? std::optional(seconds / commits) : std::nullopt));
}

}  // namespace binwake::monitor
