#include "snapshot/catalog.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "binlog/sql_tokens.h"
#include "values/geometry.h"

namespace binwake::snapshot {
namespace {

using clients::MysqlConnection;
using values::Kind;

// The primary key, or else the first unique key of whole NOT NULL columns, which the server uses in its place.
void find_key(MysqlConnection& connection, TableInfo& table) {
  enum Field : uint8_t { kNotUnique = 1, kIndex = 2, kColumn = 4, kPrefix = 7, kNullable = 9, kMethod = 10 };
  const MysqlConnection::Rows parts = connection.query("SHOW INDEX FROM " + quote_table(table.name));
  // The server lists its choice first.
  for (const auto& part : parts) {
    if (part.at(kIndex) != parts.front().at(kIndex)) break;
    const auto column = std::find_if(table.columns.begin(), table.columns.end(),
                                     [&](const ColumnInfo& it) { return it.name == part.at(kColumn); });
    const bool prefix = !part.at(kPrefix).empty();
    const bool stands_in =
        part.at(kNotUnique) == "0" && part.at(kNullable).empty() && !prefix && part.at(kMethod) != "HASH";
    // MariaDB leaves out an index whose columns the account may not read, so the first may not be its choice.
    if (column == table.columns.end() || (part.at(kIndex) != "PRIMARY" && (!stands_in || table.is_partial)))
      return table.key.clear();
    if (prefix) column->key_prefix = parse_integer<uint32_t>(part.at(kPrefix)).value_or(0);
    table.key.push_back(static_cast<uint32_t>(column - table.columns.begin()));
  }
}

bool may_read_all_columns(MysqlConnection& connection, const TableName& name) try {
  connection.query(fmt::format("SELECT * FROM {} LIMIT 0", quote_table(name)));
  return true;
} catch (const clients::MysqlError& refusal) {
  if (!refusal.lacks_privilege()) throw;
  return false;
}

// It waits for no lock on the table.
std::vector<ColumnInfo> columns_of(MysqlConnection& connection, const TableName& name) {
  std::vector<ColumnInfo> columns;
  connection.for_each_row(
      "SHOW FULL COLUMNS FROM " + quote_table(name), [&](std::span<const MysqlConnection::Field> row) {
        const std::string full_type(row[1].value_or(""));
        const std::string collation(row[2].value_or(""));
        columns.push_back({std::string(row[0].value_or("")),
                           to_lower(full_type.substr(0, full_type.find_first_of("( "))), full_type,
                           collation.substr(0, collation.find('_')), collation, row[3] == "YES", row[5].has_value()});
        columns.back().is_generated = row[6].value_or("").find(" GENERATED") != std::string_view::npos;
      });
  return columns;
}

std::vector<std::string> labels_of(const ColumnInfo& column) {
  std::vector<std::string> labels;
  binlog::SqlTokens tokens(column.full_type, 0);
  for (tokens.advance(); tokens.accept("(") || tokens.accept(",");) labels.push_back(tokens.name());
  return labels;
}

}  // namespace

std::vector<TableName> list_tables(MysqlConnection& connection) {
  std::vector<TableName> tables;
  for (const auto& row : connection.query("SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES "
                                          "WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY 1, 2")) {
    tables.push_back({row.at(0), row.at(1)});
  }
  return tables;
}

TableInfo describe_table(MysqlConnection& connection, const TableName& name) {
  TableInfo table{name};
  try {
    table.columns = columns_of(connection, name);
    table.is_partial = !may_read_all_columns(connection, name);
    find_key(connection, table);
  } catch (const clients::MysqlError& refusal) {
    if (!is_missing_table(refusal)) throw;
    return {name};
  }
  return table;
}

std::vector<TableMap> list_columns(MysqlConnection& connection, const std::function<bool(const TableName&)>& wanted) {
  std::map<TableName, TableMap> tables;
  std::set<std::string> databases;
  for (const TableName& name : list_tables(connection)) {
    if (!wanted(name)) continue;
    tables[name].name = name;
    databases.insert(name.db);
  }
  for (const std::string& db : databases) {
    connection.for_each_row(
        fmt::format("SELECT TABLE_NAME, COLUMN_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = {} "
                    "ORDER BY ORDINAL_POSITION",
                    clients::quote_text(db)),
        [&](std::span<const MysqlConnection::Field> row) {
          const auto table = tables.find({db, std::string(row[0].value_or(""))});
          if (table != tables.end()) table->second.columns.push_back({std::string(row[1].value_or(""))});
        });
  }
  std::vector<TableMap> all;
  all.reserve(tables.size());
  for (auto& [name, table] : tables) all.push_back(std::move(table));
  return all;
}

TableMap hold_columns(MysqlConnection& connection, const TableName& name) {
  TableMap table{.name = name, .is_partial = !may_read_all_columns(connection, name)};
  if (table.is_partial) connection.query(fmt::format("SELECT 1 FROM {} LIMIT 0", quote_table(name)));
  for (const auto& row : connection.query("SHOW COLUMNS FROM " + quote_table(name)))
    table.columns.push_back({row.at(0)});
  return table;
}

// MariaDB's information_schema hides foreign keys from an account that may only read.
std::vector<binlog::ForeignKey> foreign_keys_of(MysqlConnection& connection, const TableName& name) {
  return binlog::read_foreign_keys(connection.query("SHOW CREATE TABLE " + quote_table(name)).at(0).at(1), name.db);
}

bool logs_cascades(const binlog::Server& server) {
  return server.setting("innodb_native_foreign_keys") == "OFF";
}

std::vector<binlog::ForeignKey> unlogged_cascades_into(binlog::Server& server, const TableName& name) {
  if (logs_cascades(server)) return {};
  std::vector<binlog::ForeignKey> keys = foreign_keys_of(server.connection(), name);
  std::erase_if(keys, [](const binlog::ForeignKey& key) { return !key.acts(); });
  return keys;
}

std::vector<values::Alias> aliases_of(binlog::Server& server, const TableInfo& table) {
  std::vector<values::Alias> aliases(table.columns.size());
  if (server.flavor() != values::Flavor::mariadb) return aliases;
  std::string definition;
  for (size_t i = 0; i < aliases.size(); ++i) {
    const ColumnInfo& column = table.columns[i];
    aliases[i] = values::alias_named(column.type);
    // JSON is a LONGTEXT with a check, and a grant of some columns does not show checks.
    if (column.type != "longtext" || table.is_partial) continue;
    if (definition.empty())
      definition = server.connection().query("SHOW CREATE TABLE " + quote_table(table.name)).at(0).at(1);
    for (const std::string& name : {clients::quote_identifier(column.name), "\"" + column.name + "\""}) {
      if (definition.find(fmt::format("CHECK (json_valid({}))", name)) != std::string::npos)
        aliases[i] = values::Alias::json;
    }
  }
  return aliases;
}

std::vector<bool> ordinary_columns(binlog::Server& server, const TableMap& logged) {
  std::vector<ColumnInfo> now;
  try {
    now = columns_of(server.connection(), logged.name);
  } catch (const clients::MysqlError& refusal) {
    if (!refusal.lacks_privilege() && !is_missing_table(refusal)) throw;
  }
  const std::string image(server.setting("binlog_row_image"));
  std::vector<bool> ordinary;
  for (const values::Column& column : logged.columns) {
    const auto found = std::ranges::find(now, column.name, &ColumnInfo::name);
    ordinary.push_back(found != now.end() ? !found->is_generated : image == "MINIMAL" || image == "NOBLOB");
  }
  return ordinary;
}

bool is_system_versioned(MysqlConnection& connection, const TableName& name) {
  return !connection
              .query(fmt::format("SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {} "
                                 "AND TABLE_TYPE = 'SYSTEM VERSIONED'",
                                 clients::quote_text(name.db), clients::quote_text(name.table)))
              .empty();
}

std::optional<uint64_t> estimate_rows(MysqlConnection& connection, const TableName& name) try {
  // MySQL would answer from a cache that is up to a day old.
  connection.query("SET SESSION lock_wait_timeout = 1 /*!80003 , information_schema_stats_expiry = 0 */");
  const MysqlConnection::Rows found = connection.query(
      fmt::format("SELECT TABLE_ROWS FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
                  clients::quote_text(name.db), clients::quote_text(name.table)));
  return found.empty() ? std::nullopt : parse_integer<uint64_t>(found.front().at(0));
} catch (const Error&) {
  return std::nullopt;
}

bool is_missing_table(const clients::MysqlError& refusal) {
  constexpr unsigned kNoSuchDatabase = 1049;
  constexpr unsigned kNoSuchTable = 1146;
  return refusal.code() == kNoSuchTable || refusal.code() == kNoSuchDatabase;
}

std::string quote_table(const TableName& name) {
  return clients::quote_identifier(name.db) + "." + clients::quote_identifier(name.table);
}

Kind kind_of(const ColumnInfo& column) {
  static const std::map<std::string_view, Kind> kKinds = {
      {"year", Kind::year},        {"bit", Kind::bit},           {"decimal", Kind::decimal},
      {"float", Kind::float32},    {"double", Kind::float64},    {"date", Kind::date},
      {"time", Kind::time},        {"datetime", Kind::datetime}, {"timestamp", Kind::timestamp},
      {"enum", Kind::enumeration}, {"set", Kind::set},           {"json", Kind::json},
      {"vector", Kind::vector}};
  const std::string& type = column.type;
  if (const auto found = kKinds.find(type); found != kKinds.end()) return found->second;
  if (type.starts_with("geom") || type.ends_with("point") || type.ends_with("linestring") ||
      type.ends_with("polygon")) {
    return Kind::geometry;
  }
  if (type.ends_with("int")) {
    return column.full_type.find("unsigned") != std::string::npos ? Kind::unsigned_integer : Kind::signed_integer;
  }
  return column.charset.empty() ? Kind::binary : Kind::text;
}

values::Column outline_of(const ColumnInfo& column) {
  static const std::map<std::string_view, uint32_t> kSizes = {
      {"tinyint", 1}, {"smallint", 2}, {"mediumint", 3}, {"int", 4}, {"bigint", 8}};
  values::Column outline{.name = column.name,
                         .kind = kind_of(column),
                         .nullable = column.nullable,
                         .geometry_type = values::geometry_type_named(column.type)};
  const std::string& type = column.type;
  if (type.ends_with("text") || type.ends_with("blob"))
    outline.blob_class = type.starts_with("tiny")     ? 1
                         : type.starts_with("medium") ? 3
                         : type.starts_with("long")   ? 4
                                                      : 2;
  outline.length = static_cast<uint16_t>(values::binary_size_of(values::alias_named(type)));
  outline.is_fixed = type == "char" || type == "binary" || outline.length > 0;
  if (const auto size = kSizes.find(column.type); size != kSizes.end()) outline.size = size->second;
  if (outline.kind == Kind::enumeration || outline.kind == Kind::set) outline.labels = labels_of(column);
  const size_t open = column.full_type.find('(');
  if (open == std::string::npos) return outline;
  const std::vector<std::string_view> numbers =
      split(std::string_view(column.full_type).substr(open + 1, column.full_type.find(')') - open - 1), ',');
  outline.length = parse_integer<uint16_t>(numbers.front()).value_or(0);
  outline.precision = parse_integer<uint8_t>(numbers.front()).value_or(0);
  outline.scale = parse_integer<uint8_t>(numbers.back()).value_or(0);
  return outline;
}

TableMap outline_of(const TableInfo& table) {
  TableMap map{table.name, {}, table.key, table.is_partial};
  for (const ColumnInfo& column : table.columns) map.columns.push_back(outline_of(column));
  return map;
}

}  // namespace binwake::snapshot
