#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>

#include "base/text.h"

namespace binwake::log {

void write(Level level, std::string_view message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("binwake", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  logger.log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(printable(message)));
}

}  // namespace binwake::log
