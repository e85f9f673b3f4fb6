#include "monitor/monitor.h"

#include "base/log.h"
#include "monitor/page.h"

namespace binwake::monitor {

Monitor::Monitor(const clients::Authority& address, Observe observe)
    : observe_(std::move(observe)),
      server_(address, {std::bind_front(&Monitor::get, this),
                        [this] { history_.add(observe_(), std::chrono::steady_clock::now()); }, History::kInterval}) {}

HttpServer::Response Monitor::get(std::string_view path) const {
  if (path == "/healthz") return {200, "text/plain", "ok\n"};
  Report report = observe_();
  Part& process = report.process;
  if (path == "/readyz")
    return {process.ready ? 200U : 503U, "text/plain", fmt::format("{}\n", process.states.at(process.state))};
  process.facts.push_back(
      counter("warnings", "Warnings in the log, such as of rows that changed with no event.", log::warnings_so_far()));
  if (path == "/metrics") return {200, "text/plain; version=0.0.4; charset=utf-8", to_metrics(report)};
  history_.complete(report);
  if (path == "/status") return {200, "application/json", to_json(report)};
  if (path == "/") return {200, "text/html; charset=utf-8", to_page(report, history_)};
  return {404, "text/plain", "The routes are /, /status, /metrics, /healthz and /readyz\n"};
}

}  // namespace binwake::monitor
