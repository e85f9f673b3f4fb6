#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace binwake {

// Times are milliseconds since 1970 in UTC.
int64_t now_ms();
// Never negative, though clocks differ.
double seconds_between(int64_t earlier_ms, int64_t later_ms);

// As in 2026-12-25T12:00:00.123Z.
std::string format_time(int64_t time_ms);

// RFC 3339, which always has a zone.
std::optional<int64_t> parse_time(std::string_view text);

}  // namespace binwake
