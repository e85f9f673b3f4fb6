#pragma once

#include <cstdint>
#include <vector>

#include "model/table_name.h"
#include "values/column.h"

namespace binwake {

// A table as it was when a row was written.
struct TableMap {
  TableName name;
  std::vector<values::Column> columns;  // all that the rows hold, hidden ones too
  std::vector<uint32_t> key;            // indexes into `columns`, in key order; empty without a key
  bool is_partial = false;              // of a description: the account's grants may keep columns from it
  bool is_excerpt = false;              // it has only some of the table's columns
  bool may_lack_generated = false;      // its server may leave generated columns out of updates
};

}  // namespace binwake
