#pragma once

#include <functional>
#include <vector>

#include "mapper/row_plan.h"

namespace binwake::mapper {

// MariaDB 11.8 leaves generated columns out of updates. Published like that, the row would lose them in every copy.
// This tells them from the columns that a partial row image leaves out at the user's wish, for one table.
class GeneratedColumns {
 public:
  // For each of the table's columns, whether the source rules out that it is generated.
  using AskSource = std::function<std::vector<bool>(const TableMap&)>;

  // Throws Failure if the update lacks a published column that may be generated. It asks at most once, and only if the
  // images do not tell. `ask` is empty if there is no server.
  void require_in_update(const RowPlan& plan, Row before, Row after, const AskSource& ask);

 private:
  std::vector<bool> is_ordinary_;
};

}  // namespace binwake::mapper
