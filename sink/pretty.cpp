#include "sink/pretty.h"

#include <fmt/core.h>

#include <string>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "sink/record_json.h"

namespace binwake::sink {
namespace {

constexpr size_t kLineWidth = 100;

class Printer {
 public:
  Printer(Buffer& out, bool colour) : out_(out), colour_(colour) {}

  void print(const mapper::Record& record) {
    Buffer line;
    append_record(line, record);
    const Json whole(line.view());
    const Json value = whole["value"];
    if (record.kind == mapper::Record::Kind::row && value.is_null()) return;  // the delete has said it

    if (record.kind == mapper::Record::Kind::domain) {
      headline(record, kCyan, record.type, whole["key"], value["time"].string());
      members(value["data"], 1);
    } else if (record.kind == mapper::Record::Kind::outbox) {
      headline(record, kCyan, record.type, whole["key"], "");
      member("headers", whole["headers"], 1);
      member("payload", value, 1);
    } else if (value["op"].exists()) {
      row(record, whole["key"], value);
    } else {
      headline(record, kRed, "dead letter", whole["key"], "");
      members(value, 1);
    }
    out_.append('\n');
  }

 private:
  static constexpr std::string_view kRed = "1;31";
  static constexpr std::string_view kGreen = "1;32";
  static constexpr std::string_view kYellow = "1;33";
  static constexpr std::string_view kCyan = "1;36";
  static constexpr std::string_view kDim = "2";

  std::string paint(std::string_view code, std::string_view text) const {
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, printable(text)) : printable(text);
  }

  void headline(const mapper::Record& record, std::string_view code, std::string_view what, const Json& key,
                const std::string& time) {
    const mapper::Origin& origin = record.origin;
    out_.append(fmt::format("{} {} {} → {}\n", paint(code, what), printable(origin.table->dotted()),
                            printable(key.text()), record.topic));
    out_.append(paint(kDim, fmt::format("  {}{}{}:{}", time, time.empty() ? "" : "  ", origin.file, origin.offset)));
    out_.append('\n');
  }

  void row(const mapper::Record& record, const Json& key, const Json& value) {
    const std::string op = value["op"].string();
    const std::string_view verb = op == "c"   ? "insert"
                                  : op == "u" ? "update"
                                  : op == "d" ? "delete"
                                  : op == "r" ? "snapshot"
                                              : "truncate";
    headline(record,
             op == "u"                  ? kYellow
             : value["after"].is_null() ? kRed
                                        : kGreen,
             verb, key, format_time(parse_integer<int64_t>(value["ts_ms"].text()).value_or(0)));
    if (op != "u") members(value[op == "d" ? "before" : "after"], 1);
    const Json before = value["before"];
    for (const auto& [name, now] : op == "u" ? value["after"].members() : Json::Members()) {
      const std::string_view was = before[name].text();
      if (was == now.text()) continue;
      out_.append(fmt::format("  {} {} → {}\n", paint(kDim, name + ":"), printable(was.empty() ? "?" : was),
                              printable(now.text())));
    }
    for (const char* extra : {"xid", "context"}) {
      if (const Json part = value["transaction"][extra]; part.exists()) member(extra, part, 1);
    }
  }

  void members(const Json& object, size_t depth) {
    for (const auto& [name, value] : object.members()) member(name, value, depth);
  }

  void member(const std::string& name, const Json& value, size_t depth) {
    out_.append(std::string(2 * depth, ' '));
    out_.append(paint(kDim, name == "-" ? name : name + ":"));
    const bool opens =
        (value.is_object() || value.is_array()) && value.text().size() + 2 * depth + name.size() > kLineWidth;
    out_.append(opens ? "\n" : " " + printable(value.text()) + "\n");
    if (!opens) return;
    members(value, depth + 1);
    for (const Json& item : value.items()) member("-", item, depth + 1);
  }

  Buffer& out_;
  bool colour_;
};

}  // namespace

void append_pretty(Buffer& out, const mapper::Record& record, bool colour) {
  Printer(out, colour).print(record);
}

}  // namespace binwake::sink
