#include "binlog/row_reader.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "values/json_diff.h"

namespace binwake::binlog {
namespace {

std::string_view read_bitmap(ByteReader& in, size_t bits) {
  return in.bytes((bits + 7) / 8);
}

bool is_set(std::string_view bitmap, size_t bit) {
  return (static_cast<uint8_t>(bitmap[bit / 8]) >> bit % 8 & 1) != 0;
}

std::string_view read_stored(ByteReader& in, const values::Column& column) {
  switch (column.length_bytes) {
    case 0: return in.bytes(column.size);
    case 1: return in.bytes(in.u8());
    case 2: return in.bytes(in.u16());
    case 3: return in.bytes(in.little_endian(3));
    default: return in.bytes(in.u32());
  }
}

bool is_json(const values::Column& column) {
  return column.kind == values::Kind::json;
}

}  // namespace

void RowReader::reset(const TableMap& table, RowsKind kind, std::string_view rows) {
  table_ = &table;
  kind_ = kind;
  in_ = ByteReader(rows);
  before_.clear();
  after_.clear();
  logged_before_.clear();
  logged_after_.clear();
  if (const uint64_t count = in_.packed(); count != table.columns.size()) {
    throw DecodeError("rows of {} have {} columns where its table map has {}", table.name.dotted(), count,
                      table.columns.size());
  }
  if (kind != RowsKind::insert) read_logged(logged_before_, before_);
  if (kind != RowsKind::remove) read_logged(logged_after_, after_);
  // With minimal images, INSERT ... VALUES () logs one row of no columns, which takes no bytes.
  blank_row_pending_ = logged_before_.empty() && logged_after_.empty();
  if (blank_row_pending_ && !in_.empty())
    throw DecodeError("rows of {} hold bytes but no columns", table.name.dotted());
}

bool RowReader::next() {
  if (in_.empty()) return std::exchange(blank_row_pending_, false);
  if (kind_ != RowsKind::insert) read_image(logged_before_, before_);
  if (kind_ == RowsKind::partial_update) {
    read_partial_after_image();
  } else if (kind_ != RowsKind::remove) {
    read_image(logged_after_, after_);
  }
  return true;
}

void RowReader::read_logged(Logged& logged, std::vector<Cell>& cells) {
  cells.resize(table_->columns.size());
  const std::string_view bitmap = read_bitmap(in_, cells.size());
  for (uint32_t column = 0; column < cells.size(); ++column) {
    if (is_set(bitmap, column)) logged.push_back(column);
  }
}

void RowReader::read_image(const Logged& logged, std::vector<Cell>& cells) {
  ByteReader in = in_;  // a copy that can stay in registers
  const values::Column* columns = table_->columns.data();
  const std::string_view nulls = read_bitmap(in, logged.size());
  size_t bit = 0;
  for (const uint32_t column : logged) {
    cells[column] = is_set(nulls, bit++) ? Cell{{}, Cell::State::null}
                                         : Cell{read_stored(in, columns[column]), Cell::State::present};
  }
  in_ = in;
}

// The image begins with options, then a bit for each JSON column of the table, logged or not, that holds edits.
void RowReader::read_partial_after_image() {
  constexpr uint64_t kPartialJson = 1;
  const uint64_t options = in_.packed();
  if (options > kPartialJson) throw DecodeError("a partial update has the unknown options {}", options);
  if (options == 0) return read_image(logged_after_, after_);

  const std::vector<values::Column>& columns = table_->columns;
  const std::string_view edited =
      read_bitmap(in_, static_cast<size_t>(std::count_if(columns.begin(), columns.end(), is_json)));
  read_image(logged_after_, after_);
  size_t bit = 0;
  for (size_t column = 0; column < columns.size(); ++column) {
    if (is_json(columns[column]) && is_set(edited, bit++) && after_[column].present()) {
      after_[column].stored = apply_diffs(column, after_[column].stored);
    }
  }
}

std::string_view RowReader::apply_diffs(size_t column, std::string_view diffs) {
  const Cell& old = before_[column];
  if (old.absent()) {
    throw Failure(
        "the log holds edits to the JSON column {} of {}, but not the document that they apply to. Run SET GLOBAL "
        "binlog_row_image = 'FULL' or SET GLOBAL binlog_row_value_options = '' and reconnect the writers. Neither "
        "changes what is logged already, so then move the position past this transaction",
        table_->columns[column].name, table_->name.dotted());
  }
  if (!old.present()) throw DecodeError("a partial JSON update edits a column that was NULL");
  if (diffs.empty()) return old.stored;
  if (documents_.size() <= column) documents_.resize(column + 1);
  Buffer& document = documents_[column];
  document.clear();
  values::apply_json_diffs(document, old.stored, diffs);
  return document.view();
}

}  // namespace binwake::binlog
