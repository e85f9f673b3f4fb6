#include "monitor/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/time.h"

namespace binwake::monitor {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --faint: #5b6577; --rule: #e1e4ea;
  --line: #2563c9; --good: #17703c; --wait: #4c5a70; --bad: #b3261e }
@media (prefers-color-scheme: dark) { :root { --page: #14171d; --card: #1e232c; --ink: #e7eaf0; --faint: #9aa4b5;
  --rule: #323946; --line: #7fb0ff } }
body { margin: 0 auto; padding: 24px 16px; max-width: 1000px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif }
h1 { margin: 0 0 16px; font-size: 24px } h2 { margin: 0 0 8px; font-size: 15px }
h1 small, dt, th, footer, .axis { color: var(--faint); font-weight: normal }
.state { margin-left: 8px; padding: 3px 10px; border-radius: 12px; background: var(--bad); color: #fff; font-size: 13px;
  vertical-align: middle } .state.ready { background: var(--good) } .state.standby { background: var(--wait) }
section { margin-bottom: 16px; padding: 16px; background: var(--card); border: 1px solid var(--rule); border-radius: 8px }
.charts { display: grid; gap: 0 16px; grid-template-columns: repeat(auto-fit, minmax(280px, 1fr)) }
.charts h2 span { float: right; font-size: 20px; line-height: 1 }
.axis { display: flex; justify-content: space-between; font-size: 12px }
svg { width: 100%; height: 110px; display: block; overflow: visible; border: solid var(--rule); border-width: 1px 0 }
path { fill: none; stroke: var(--line); stroke-width: 2; stroke-linejoin: round; vector-effect: non-scaling-stroke }
dl { display: grid; gap: 12px 16px; margin: 0; grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)) }
dd { margin: 0; font-size: 17px; font-variant-numeric: tabular-nums }
.note { grid-column: 1 / -1 } .note dd, td { font: 13px/1.5 ui-monospace, monospace; overflow-wrap: anywhere }
table { width: 100%; text-align: left; border-collapse: collapse } th, td { padding: 2px 12px 2px 0 } a { color: var(--line) }
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return html;
}

std::string badge(const Part& part) {
  return fmt::format(R"(<span class="state {0}{1}">{0}</span>)", part.states.at(part.state),
                     part.ready ? " ready" : "");
}

// 1, 2 or 5 times a power of ten.
double round_up(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  return power * (value <= power ? 1 : value <= 2 * power ? 2 : value <= 5 * power ? 5 : 10);
}

std::string chart(std::string_view title, std::string_view name, const History& history,
                  std::optional<double> History::Sample::*series) {
  double top = 1;
  for (const History::Sample& sample : history.samples()) top = std::max(top, (sample.*series).value_or(0));
  top = round_up(top);
  std::string path;
  std::optional<double> latest;
  for (const History::Sample& sample : history.samples()) {
    const std::optional<double>& value = sample.*series;
    const double age = std::chrono::duration<double>(history.samples().back().time - sample.time) / History::kSpan;
    if (value) path += fmt::format("{}{:.1f} {:.1f}", latest ? 'L' : 'M', 100 * (1 - age), 100 * (1 - *value / top));
    latest = value;
  }
  return fmt::format(
      R"(<section id="{0}_chart"><h2>{1}<span>{2}</span></h2><div class="axis">{3}</div>)"
      R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="{1}"><path d="{4}"/></svg>)"
      R"(<div class="axis"><span>{5} minutes ago</span><span>now</span></div></section>)",
      name, title, latest ? amount_of(name, *latest) : "unknown", amount_of(name, top), path, History::kSpan.count());
}

std::string facts_of(const Part& part) {
  std::string html;
  for (const Fact& fact : part.facts) {
    html += fmt::format(R"(<div title="{}"><dt>{}</dt><dd class="{}">{}</dd></div>)", escaped(fact.help),
                        label_of(fact.name), fact.name, fact.value ? amount_of(fact.name, *fact.value) : "&ndash;");
  }
  for (const auto& [name, text] : part.notes) {
    html += fmt::format(R"(<div class="note"><dt>{}</dt><dd class="{}">{}</dd></div>)", label_of(name), name,
                        escaped(text));
  }
  return "<dl>" + html + "</dl>";
}

std::string table_of(const std::vector<OpenXa>& open) {
  if (open.empty()) return "";
  std::string html = R"(<section id="xa"><h2>Open XA transactions</h2><table><tr><th>xid<th>prepared at<th>age)";
  for (const OpenXa& xa : open) {
    html += fmt::format("<tr><td>{}<td>{}<td>{}", escaped(xa.xid), escaped(xa.position),
                        amount_of("age_seconds", xa.age_seconds));
  }
  return html + "</table></section>";
}

}  // namespace

std::string to_page(const Report& report, const History& history) {
  const Part& process = report.process;
  std::string sections = report.blocks.empty() ? "<section>" + facts_of(process) + "</section>" : "";
  for (const Part& block : report.blocks) {
    sections += fmt::format("<section><h2>{}{}</h2>{}</section>", escaped(block.name), badge(block), facts_of(block));
  }
  return fmt::format(
      R"(<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
      R"(<meta http-equiv="refresh" content="{0}"><link rel="icon" href="data:,"><title>{1}: {2} - binwake</title>)"
      R"(<style>{3}</style><h1><small>binwake {4}</small> {1}{5}</h1><div class="charts">{6}{7}</div>{8}{9})"
      R"(<footer>As of {10} &middot; <a href="status">status</a> &middot; <a href="metrics">metrics</a></footer></html>)",
      History::kInterval.count(), escaped(process.name), process.states.at(process.state), kStyle, report.command,
      badge(process), chart("Events a second", "events", history, &History::Sample::events_per_second),
      chart("Lag", "lag_seconds", history, &History::Sample::lag_seconds), sections, table_of(report.open_xa),
      format_time(now_ms()));
}

}  // namespace binwake::monitor
