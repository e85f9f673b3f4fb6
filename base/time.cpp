#include "base/time.h"

#include <fmt/core.h>

#include <chrono>

#include "base/text.h"

namespace binwake {

namespace chrono = std::chrono;

int64_t now_ms() {
  return chrono::duration_cast<chrono::milliseconds>(chrono::system_clock::now().time_since_epoch()).count();
}

double seconds_between(int64_t earlier_ms, int64_t later_ms) {
  return static_cast<double>(std::max<int64_t>(0, later_ms - earlier_ms)) / 1000;
}

std::string format_time(int64_t time_ms) {
  const chrono::sys_time<chrono::milliseconds> time{chrono::milliseconds(time_ms)};
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

std::optional<int64_t> parse_time(std::string_view text) {
  const std::string lowered = to_lower(text);
  std::string_view rest = lowered;
  bool valid = true;
  const auto number = [&](size_t digits, unsigned limit, std::string_view followers) {
    const auto value = rest.size() >= digits ? parse_integer<unsigned>(rest.substr(0, digits)) : std::nullopt;
    rest.remove_prefix(std::min(digits, rest.size()));
    const bool followed = !rest.empty() && followers.find(rest.front()) != std::string_view::npos;
    if (followed) rest.remove_prefix(1);
    valid = valid && value && *value <= limit && (followed || followers.empty());
    return value.value_or(0);
  };

  const chrono::year year(static_cast<int>(number(4, 9999, "-")));
  const chrono::month month(number(2, 12, "-"));
  const chrono::year_month_day date(year, month, chrono::day(number(2, 31, "t ")));
  chrono::milliseconds clock = chrono::hours(number(2, 23, ":"));
  clock += chrono::minutes(number(2, 59, ":"));
  clock += chrono::seconds(number(2, 60, ""));
  if (rest.starts_with('.')) {
    const size_t end = std::min(rest.find_first_not_of("0123456789", 1), rest.size());
    valid = valid && end > 1;
    std::string fraction(rest.substr(1, end - 1));
    fraction.resize(3, '0');
    clock += chrono::milliseconds(parse_integer<int>(fraction).value_or(0));
    rest.remove_prefix(end);
  }
  if (rest.starts_with('+') || rest.starts_with('-')) {
    const int sign = rest.front() == '+' ? 1 : -1;
    rest.remove_prefix(1);
    clock -= sign * chrono::hours(number(2, 23, ":"));
    clock -= sign * chrono::minutes(number(2, 59, ""));
    valid = valid && rest.empty();
  } else {
    valid = valid && rest == "z";
  }
  if (!valid || !date.ok()) return std::nullopt;
  return (chrono::sys_days(date) + clock).time_since_epoch().count();
}

}  // namespace binwake
