#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "monitor/report.h"

namespace binwake::monitor {

// The last few minutes of what the page charts.
class History {
 public:
  static constexpr std::chrono::seconds kInterval{2};
  static constexpr std::chrono::minutes kSpan{5};

  struct Sample {
    std::chrono::steady_clock::time_point time;
    double events = 0;
    std::optional<double> events_per_second;
    std::optional<double> lag_seconds;
    std::optional<Histogram> commits;
  };

  void add(const Report& report, std::chrono::steady_clock::time_point now);
  const std::deque<Sample>& samples() const { return samples_; }

  // Adds the facts that only a stretch of time can give.
  void complete(Report& report) const;

 private:
  std::deque<Sample> samples_;
};

}  // namespace binwake::monitor
