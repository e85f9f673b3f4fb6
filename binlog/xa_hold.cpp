#include "binlog/xa_hold.h"

#include <algorithm>

#include "base/errors.h"
#include "base/log.h"
#include "base/text.h"

namespace binwake::binlog {

void XaHold::settle(Transaction& transaction) {
  if (transaction.xa == XaPhase::none) return;
  auto held = held_.extract(transaction.xid);
  if (held) memory_bytes_ -= held.mapped().memory_bytes();

  if (transaction.xa == XaPhase::prepare) {
    Changes changes = std::exchange(transaction.changes, {});
    // Each spill takes a file descriptor, so many small transactions get more room than one.
    constexpr size_t kSmallBytes = size_t{16} << 10;
    const size_t limit = spill_.memory_bytes * (changes.memory_bytes() < kSmallBytes ? 4 : 1);
    if (!changes.empty() && memory_bytes_ + changes.memory_bytes() > limit) changes.spill(spill_);
    memory_bytes_ += changes.memory_bytes();
    held_.emplace(transaction.xid, std::move(changes));
  } else if (transaction.xa == XaPhase::commit && held) {
    transaction.changes = std::move(held.mapped());
  } else if (transaction.xa == XaPhase::commit) {
    recover(transaction);
  }
}

void XaHold::recover(Transaction& commit) {
  if (std::optional<Changes> found = search_(commit)) {
    commit.changes = std::move(*found);
    return;
  }
  const auto is_it = [&](const std::string& xid) { return equal_ignoring_case(xid, commit.xid); };
  if (std::none_of(skipped_xids_.begin(), skipped_xids_.end(), is_it)) {
    throw Failure(
        "{0}: XA transaction {1} commits here, but its PREPARE, which holds its rows, is not in the logs at hand. Read "
        "from logs that reach back to it, or go on without its rows by setting source.skip_xa = [\"{1}\"]",
        commit.description(), commit.xid);
  }
  log::warning("{}: the rows of XA transaction {} are not published, as source.skip_xa allows", commit.description(),
               commit.xid);
}

}  // namespace binwake::binlog
