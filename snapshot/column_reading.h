#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "snapshot/catalog.h"
#include "values/column.h"

namespace binwake::snapshot {

// How one column is selected, and made into a stored value that prints exactly as the log's does.
// The session must send text unconverted and times in UTC.
class ColumnReading {
 public:
  // `charset` is null for a column without one.
  ColumnReading(const ColumnInfo& info, const values::Charset* charset);

  // The value. An ENUM or SET has its number beside it, by which it sorts.
  const std::string& expression() const { return expression_; }
  std::optional<std::string> number_expression() const;

  // What describes the stored values. A SET's labels are learnt from the values as they come.
  const values::Column& column() const { return column_; }
  void append_stored(Buffer& out, std::string_view value, std::string_view number);

  // For comparing the column with a value that it had: its number, if it has one beside it.
  std::string literal(std::string_view value) const;

 private:
  void learn_labels(std::string_view value, uint64_t members);

  ColumnInfo info_;
  values::Kind kind_;
  std::string expression_;
  values::Column column_;
  uint64_t known_members_ = 0;
};

}  // namespace binwake::snapshot
