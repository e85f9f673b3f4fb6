#include "binlog/log_search.h"

#include <algorithm>

#include "binlog/server_events.h"

namespace binwake::binlog {
namespace {

// The last group of an XA transaction in one log, before the offset `until.offset`.
std::optional<Transaction> last_in_log(const Server& server, const FileOffset& until, const AssemblerOptions& options) {
  std::optional<Transaction> last;
  scan_logs(server, {until.file, kFirstEventOffset}, options, [&](Step& step, const Position& after) {
    if (after.log.name != until.file || after.offset > until.offset) return false;
    auto* transaction = std::get_if<Transaction>(&step);
    if (transaction != nullptr && transaction->xid == options.only_xid) last = std::move(*transaction);
    return true;
  });
  return last;
}

std::optional<Changes> read_prepared(const Server& server, const PreparedXa& prepared,
                                     const AssemblerOptions& options) {
  std::optional<Changes> changes;
  scan_logs(server, prepared.at, options, [&](Step& step, const Position& /*after*/) {
    auto* found = std::get_if<Transaction>(&step);
    if (found != nullptr && found->xa == XaPhase::prepare && found->xid == options.only_xid &&
        found->gtid.text() == prepared.gtid) {
      changes = std::move(found->changes);
    }
    return found == nullptr;
  });
  return changes;
}

}  // namespace

void scan_logs(const Server& server, const FileOffset& from, AssemblerOptions options,
               const std::function<bool(Step&, const Position&)>& visit) {
  Server session = server.connect_again();
  if (session.identity() != server.identity()) throw Transient("{} is now another server", server.address());
  const Position end = session.status().end;
  options.searching = true;
  Assembler assembler(std::move(options), {});
  ServerEvents events(std::move(session), from);
  while (std::optional<Step> step = assembler.next(events)) {
    if (!visit(*step, assembler.position())) return;
  }
  // A server that is shutting down also ends the stream as if it were complete.
  if (assembler.position().is_before(end.log, end.offset))
    throw Transient("{} ended the stream early", server.address());
}

Position head_of_log(const Server& server, const std::string& name) {
  Position head;
  scan_logs(server, {name, kFirstEventOffset}, {}, [&](const Step& step, const Position& after) {
    if (std::holds_alternative<Transaction>(step) || after.log.name != name) return false;
    head = after;
    return true;
  });
  return head;
}

std::optional<Changes> find_prepared(Server& server, const Position& start, const Transaction& commit,
                                     AssemblerOptions options) {
  options.only_xid = commit.xid;
  const std::vector<FileOffset> logs = server.logs();
  const auto find_log = [&](const std::string& name) {
    return std::find_if(logs.rbegin(), logs.rend(), [&](const FileOffset& log) { return log.file == name; });
  };

  const auto noted = start.prepared.find(commit.xid);
  if (noted != start.prepared.end() && noted->second.server == server.identity() &&
      find_log(noted->second.at.file) != logs.rend()) {
    if (std::optional<Changes> changes = read_prepared(server, noted->second, options)) return changes;
  }

  const FileOffset until{commit.log->name, commit.start};
  for (auto log = find_log(until.file); log != logs.rend(); ++log) {
    std::optional<Transaction> last = last_in_log(server, log->file == until.file ? until : *log, options);
    if (!last) continue;
    // Anything else ends an earlier transaction with the same xid, so ours was never logged.
    if (last->xa != XaPhase::prepare) break;
    return std::move(last->changes);
  }
  return std::nullopt;
}

}  // namespace binwake::binlog
