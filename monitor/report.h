#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace binwake::monitor {

// One number. Its name ends in its unit, and is the same in every form of a report.
struct Fact {
  std::string_view name;
  std::string_view help;
  bool is_counter = false;
  std::optional<double> value;  // nothing while it is unknown
};

inline Fact gauge(std::string_view name, std::string_view help, std::optional<double> value) {
  return {name, help, false, value};
}

inline Fact counter(std::string_view name, std::string_view help, uint64_t value) {
  return {name, help, true, static_cast<double>(value)};
}

// A process, or one of its blocks. Each has the facts `events` and `lag_seconds`, which are charted.
struct Part {
  std::string name;
  std::vector<std::string_view> states;
  size_t state = 0;
  bool ready = false;
  std::vector<Fact> facts;
  std::vector<std::pair<std::string_view, std::string>> notes;

  std::optional<double> fact(std::string_view fact_name) const;
};

struct OpenXa {
  std::string xid;
  std::string position;
  double age_seconds = 0;
};

struct Histogram {
  static constexpr std::array kBoundsSeconds = {0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0};

  void observe(std::chrono::duration<double> time);

  std::array<uint64_t, kBoundsSeconds.size()> at_most{};
  uint64_t count = 0;
  double sum_seconds = 0;
};

// All that a process shows of itself. It holds no secret and no value of a row.
struct Report {
  std::string_view command;
  Part process;
  std::vector<Part> blocks;
  std::vector<OpenXa> open_xa;  // oldest first
  std::optional<Histogram> commits;
};

std::string to_json(const Report& report);
std::string to_metrics(const Report& report);

// For people: "purge_margin_seconds" and 90 are "purge margin" and "1.5 min".
std::string label_of(std::string_view name);
std::string amount_of(std::string_view name, double value);

}  // namespace binwake::monitor
