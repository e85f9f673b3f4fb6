#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "binlog/table_map.h"

namespace binwake::binlog {

enum class RowsKind : uint8_t { insert, update, remove, partial_update };

// One column of one row image.
struct Cell {
  enum class State : uint8_t { absent, null, present };

  std::string_view stored;  // as values::append_json() takes it; empty unless present
  State state = State::absent;

  bool present() const { return state == State::present; }
  bool absent() const { return state == State::absent; }
  bool operator==(const Cell&) const = default;
};

// One cell for each of the table map's columns.
using Row = std::span<const Cell>;

// Splits a rows event into cells without decoding them. Reuse one reader: it allocates nothing per row.
class RowReader {
 public:
  // `rows` is the event's body from the column count on, uncompressed. It and `table` must outlive the reading.
  void reset(const TableMap& table, RowsKind kind, std::string_view rows);

  // Moves to the next change, or returns false after the last. Cells are valid until the next call.
  // A partial JSON update's after image holds the whole new document.
  bool next();

  Row before() const { return before_; }  // empty for an insert
  Row after() const { return after_; }    // empty for a delete

 private:
  std::vector<Cell> before_;
  std::vector<Cell> after_;
};

}  // namespace binwake::binlog
