#include "binlog/table_map.h"

#include <strings.h>

#include <array>
#include <charconv>

#include "base/byte_reader.h"
#include "base/errors.h"
#include "binlog/column_type.h"

namespace binwake::binlog {
namespace {

using values::Column;
using values::Flavor;
using values::Kind;

// The servers allow 4096, and add a hidden one for some indexes.
constexpr uint64_t kMaxColumns = 8192;

// Earlier versions of MySQL leave YEAR out of the list of signs.
constexpr uint32_t kYearHasSignSince = 80022;

// The parts of the optional metadata that decoding needs. Each lists only the columns that it applies to.
enum class Field : uint8_t {
  signedness = 1,
  default_collation = 2,
  collations = 3,
  names = 4,
  set_labels = 5,
  enum_labels = 6,
  geometry_types = 7,
  key = 8,
  key_with_prefixes = 9,
  default_label_collation = 10,
  label_collations = 11,
};

class OptionalMetadata {
 public:
  explicit OptionalMetadata(ByteReader in) {
    while (!in.empty()) {
      const uint8_t field = in.u8();
      const std::string_view bytes = in.bytes(in.packed());
      if (field < fields_.size()) fields_[field] = bytes;
    }
  }

  // Empty if the field is missing.
  ByteReader operator[](Field field) const { return ByteReader(fields_[static_cast<size_t>(field)]); }

 private:
  std::array<std::string_view, static_cast<size_t>(Field::label_collations) + 1> fields_;
};

using Columns = std::vector<Column*>;

template <typename Predicate>
Columns columns_where(TableMap& table, Predicate predicate) {
  Columns chosen;
  for (Column& column : table.columns) {
    if (predicate(column.kind)) chosen.push_back(&column);
  }
  return chosen;
}

// Names are in utf8mb3. Labels without a character set are taken as UTF-8, as a client shows them.
std::string to_utf8(std::string_view bytes, const values::Charset* charset = nullptr) {
  thread_local Buffer text;
  text.clear();
  values::append_utf8(text, charset != nullptr ? *charset : values::utf8_charset(), bytes);
  return std::string(text.view());
}

TableName read_name(ByteReader& in) {
  TableName name;
  for (std::string* part : {&name.db, &name.table}) {
    *part = to_utf8(in.bytes(in.packed()));
    in.skip(1);
  }
  return name;
}

void read_types(TableMap& table, ByteReader& in) {
  const uint64_t count = in.packed();
  if (count == 0 || count > kMaxColumns) throw DecodeError("a table cannot have {} columns", count);
  const std::string_view types = in.bytes(count);
  ByteReader metadata(in.bytes(in.packed()));
  const std::string_view nullable = in.bytes((count + 7) / 8);
  table.columns.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    table.columns.push_back(read_column_type(static_cast<values::TypeCode>(types[i]), metadata));
    table.columns.back().nullable = (static_cast<uint8_t>(nullable[i / 8]) >> i % 8 & 1) != 0;
  }
  if (!metadata.empty()) throw DecodeError("its types leave {} bytes of their metadata unread", metadata.size());
}

void read_names(TableMap& table, ByteReader in) {
  if (in.empty()) {
    throw Failure(
        "rows of {} were logged without their columns' names. Run SET GLOBAL binlog_row_metadata = 'FULL' and put it "
        "in the server's configuration (on a managed server, set the parameter binlog_row_metadata). The setting is "
        "not retroactive: start from a position after the change",
        table.name.dotted());
  }
  for (Column& column : table.columns) column.name = to_utf8(in.bytes(in.packed()));
}

void read_signedness(TableMap& table, ByteReader in, bool counts_year) {
  const Columns numbers = columns_where(table, [&](Kind kind) {
    return kind == Kind::signed_integer || (kind == Kind::year && counts_year) || kind == Kind::decimal ||
           kind == Kind::float32 || kind == Kind::float64;
  });
  const std::string_view bits = in.bytes((numbers.size() + 7) / 8);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const bool is_unsigned = (static_cast<uint8_t>(bits[i / 8]) & 0x80U >> i % 8) != 0;
    // A YEAR is always unsigned. Anything else means that the bits belong to other columns.
    if (!is_unsigned && numbers[i]->kind == Kind::year) throw DecodeError("its signs do not match its columns");
    if (is_unsigned && numbers[i]->kind == Kind::signed_integer) numbers[i]->kind = Kind::unsigned_integer;
  }
}

// The server logs the shorter of two forms: a collation for each column, or a default and the exceptions.
void read_charsets(const Columns& columns, Flavor flavor, ByteReader each, ByteReader by_default) {
  const auto set = [&](Column* column, uint64_t collation) {
    column->charset = values::charset_of_collation(flavor, collation);
    column->collation = static_cast<uint32_t>(collation);
  };
  if (by_default.empty()) {
    for (Column* column : columns) set(column, each.packed());
    if (!each.empty()) throw DecodeError("it has more collations than string columns");
    return;
  }
  const uint64_t usual = by_default.packed();
  for (Column* column : columns) set(column, usual);
  while (!by_default.empty()) {
    const uint64_t index = by_default.packed();
    if (index >= columns.size()) throw DecodeError("it has more collations than string columns");
    set(columns[index], by_default.packed());
  }
}

// JSON has no collation in the list; VECTOR has, and so has geometry on MariaDB.
void read_strings(TableMap& table, Flavor flavor, const OptionalMetadata& metadata) {
  const Columns strings = columns_where(table, [&](Kind kind) {
    return kind == Kind::text || kind == Kind::vector || (kind == Kind::geometry && flavor == Flavor::mariadb);
  });
  read_charsets(strings, flavor, metadata[Field::collations], metadata[Field::default_collation]);
  for (Column* column : strings) {
    if (column->kind == Kind::text && column->charset == nullptr) column->kind = Kind::binary;
    if (column->kind != Kind::binary) column->padded_size = 0;
    if (column->kind == Kind::text) column->length /= values::max_character_bytes(*column->charset);
  }
}

void read_labels(TableMap& table, Flavor flavor, const OptionalMetadata& metadata) {
  const Columns labelled =
      columns_where(table, [](Kind kind) { return kind == Kind::enumeration || kind == Kind::set; });
  read_charsets(labelled, flavor, metadata[Field::label_collations], metadata[Field::default_label_collation]);
  ByteReader enums = metadata[Field::enum_labels];
  ByteReader sets = metadata[Field::set_labels];
  for (Column* column : labelled) {
    ByteReader& in = column->kind == Kind::set ? sets : enums;
    const uint64_t count = in.packed();
    if (count > UINT16_MAX) throw DecodeError("a column cannot have {} labels", count);
    for (uint64_t i = 0; i < count; ++i) column->labels.push_back(to_utf8(in.bytes(in.packed()), column->charset));
  }
}

void read_geometry_types(TableMap& table, ByteReader in) {
  for (Column* column : columns_where(table, [](Kind kind) { return kind == Kind::geometry; })) {
    column->geometry_type = in.empty() ? 0 : static_cast<uint8_t>(in.packed() & 7);
  }
}

// The n of a column named DB_ROW_HASH_n in any letter case, or else 0.
size_t hash_number(std::string_view name) {
  constexpr std::string_view kPrefix = "DB_ROW_HASH_";
  if (name.size() <= kPrefix.size() || strncasecmp(name.data(), kPrefix.data(), kPrefix.size()) != 0) return 0;
  name.remove_prefix(kPrefix.size());
  size_t number = 0;
  const char* end = std::from_chars(name.data(), name.data() + name.size(), number).ptr;
  return end == name.data() + name.size() && name.front() != '0' ? number : 0;
}

// MariaDB ends a table with a BIGINT UNSIGNED for each long unique key, named by the lowest free number. The log has
// no other mark of them, so a user's column is kept unless it matches in all of that.
// MySQL needs no such search: it leaves the columns behind its functional indexes out of the log.
void hide_hash_columns(TableMap& table) {
  std::vector<bool> taken(table.columns.size() + 2);
  size_t lowest_free = 1;
  size_t first_hash = 1;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    const size_t number = hash_number(column.name);
    const bool is_hash = number == lowest_free && column.name.starts_with("DB_ROW_HASH_") &&
                         column.kind == Kind::unsigned_integer && column.size == 8;
    if (!is_hash) first_hash = i + 1;
    if (number < taken.size()) taken[number] = true;
    while (taken[lowest_free]) ++lowest_free;
  }
  for (size_t i = first_hash; i < table.columns.size(); ++i) table.columns[i].hidden = true;
}

void read_key(TableMap& table, const OptionalMetadata& metadata) {
  const bool prefixes = !metadata[Field::key_with_prefixes].empty();
  bool hidden = false;
  for (ByteReader in = metadata[prefixes ? Field::key_with_prefixes : Field::key]; !in.empty();) {
    const uint64_t index = in.packed();
    if (prefixes) in.packed();
    if (index >= table.columns.size() || table.key.size() == table.columns.size()) {
      throw DecodeError("its key names a column that it lacks");
    }
    table.key.push_back(static_cast<uint32_t>(index));
    hidden = hidden || table.columns[index].hidden;
  }
  if (hidden) table.key.clear();
}

// MariaDB 5.3 gave the old types fractions of any width, and logs them with no word of it.
void refuse_unsized_temporals(const TableMap& table) {
  for (const Column& column : table.columns) {
    if (!column.old_format) continue;
    throw Failure(
        "the column {} of {} has the date and time format from before MariaDB 10.1, whose size the log does not give. "
        "Run SET GLOBAL mysql56_temporal_format = ON and ALTER TABLE {} FORCE, then start from a position after that",
        column.name, table.name.dotted(), table.name.dotted());
  }
}

}  // namespace

TableName parse_table_name(std::string_view definition) {
  ByteReader in(definition);
  return read_name(in);
}

bool may_omit_generated_columns(Flavor flavor, uint32_t server_version) {
  return flavor == Flavor::mariadb && server_version >= 110'000;
}

TableMap parse_table_map(std::string_view definition, Flavor flavor, uint32_t server_version) {
  ByteReader in(definition);
  TableMap table{.name = read_name(in), .may_lack_generated = may_omit_generated_columns(flavor, server_version)};
  try {
    read_types(table, in);
    const OptionalMetadata metadata(in);
    read_names(table, metadata[Field::names]);
    if (flavor == Flavor::mariadb) refuse_unsized_temporals(table);
    read_signedness(table, metadata[Field::signedness],
                    flavor == Flavor::mariadb || server_version >= kYearHasSignSince);
    read_strings(table, flavor, metadata);
    read_labels(table, flavor, metadata);
    read_geometry_types(table, metadata[Field::geometry_types]);
    if (flavor == Flavor::mariadb) hide_hash_columns(table);
    read_key(table, metadata);
  } catch (const DecodeError& error) {
    throw DecodeError("cannot read the table map of {}: {}", table.name.dotted(), error.what());
  }
  return table;
}

}  // namespace binwake::binlog
