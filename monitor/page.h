#pragma once

#include <string>

#include "monitor/history.h"
#include "monitor/report.h"

namespace binwake::monitor {

// One HTML page that loads nothing, runs no script, and reloads itself.
std::string to_page(const Report& report, const History& history);

}  // namespace binwake::monitor
