#include "mapper/generated_columns.h"

#include <fmt/core.h>

#include <algorithm>

namespace binwake::mapper {
namespace {

// With `needs_blob`, only a TEXT or a BLOB counts.
bool has_beside_key(const TableMap& table, Row image, bool needs_blob) {
  for (uint32_t column = 0; column < image.size(); ++column) {
    const values::Column& it = table.columns[column];
    const bool is_blob = it.blob_class > 0 && (it.kind == values::Kind::text || it.kind == values::Kind::binary);
    if ((!needs_blob || is_blob) && !image[column].absent() && std::ranges::count(table.key, column) == 0) return true;
  }
  return false;
}

}  // namespace

// In the before image, MINIMAL has only the key, and NOBLOB no other TEXT or BLOB. A whole image looks the same if all
// such columns are generated, except that MINIMAL also leaves an unchanged key out of the after image.
void GeneratedColumns::require_in_update(const RowPlan& plan, Row before, Row after, const AskSource& ask) {
  const TableMap& table = plan.projection.columns().table();
  if (!table.may_lack_generated || before.empty() || after.empty()) return;
  for (const Projection::Field& field : plan.projection.fields()) {
    if (!before[field.column].absent() || !after[field.column].absent()) continue;
    const values::Column& column = table.columns[field.column];
    const bool may_be_partial = !has_beside_key(table, before, column.blob_class > 0);
    if (may_be_partial) {
      const bool lacks_key = std::ranges::any_of(table.key, [&](uint32_t part) { return after[part].absent(); });
      if (lacks_key && !has_beside_key(table, before, false)) return;
      if (is_ordinary_.empty() && ask) is_ordinary_ = ask(table);
      if (!is_ordinary_.empty() && is_ordinary_[field.column]) continue;
    }
    plan.projection.columns().refuse(fmt::format(
        "the server has left column \"{0}\" out of an update, as MariaDB 11.8 does with generated columns, so copies "
        "of the row would lose it. If the column is generated or no longer exists, add drop = [\"{0}\"] to this "
        "block{1}",
        column.name,
        !may_be_partial ? ""
        : ask ? ". If a partial row image has left it out, grant SELECT on the table, so that binwake can tell"
              : ". If a partial row image has left it out, read from the server, which can tell, and not from files"));
  }
}

}  // namespace binwake::mapper
