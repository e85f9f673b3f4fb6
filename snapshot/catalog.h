#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "binlog/foreign_keys.h"
#include "binlog/server.h"
#include "binlog/table_map.h"
#include "clients/mysql_connection.h"

namespace binwake::snapshot {

// The server's tables as they are now, as far as the account may see them. Tailing never needs them.

struct ColumnInfo {
  std::string name;
  std::string type;       // as in "bigint"
  std::string full_type;  // as in "bigint unsigned"
  std::string charset;    // empty unless it holds text
  std::string collation;
  bool nullable = true;
  bool has_default = false;
  uint32_t key_prefix = 0;  // how much of it the key holds, if not all
  bool is_generated = false;
};

struct TableInfo {
  TableName name;
  std::vector<ColumnInfo> columns;
  std::vector<uint32_t> key;  // the one that the log reports
  bool is_partial = false;    // the account may not read all of its columns, and does not see the others
};

std::vector<TableName> list_tables(clients::MysqlConnection& connection);
// It has no columns if there is no such table.
TableInfo describe_table(clients::MysqlConnection& connection, const TableName& name);
// Names alone, with one query for all of them: the tables that `wanted` chooses.
std::vector<TableMap> list_columns(clients::MysqlConnection& connection,
                                   const std::function<bool(const TableName&)>& wanted);
// The same for one table or view. In a transaction, its definition then stays as it is.
TableMap hold_columns(clients::MysqlConnection& connection, const TableName& name);
std::vector<binlog::ForeignKey> foreign_keys_of(clients::MysqlConnection& connection, const TableName& name);
bool logs_cascades(const binlog::Server& server);
// The foreign keys by which its rows change, with no row events, when a parent's do.
std::vector<binlog::ForeignKey> unlogged_cascades_into(binlog::Server& server, const TableName& name);

// For each column: the type that it has and the log does not show.
std::vector<values::Alias> aliases_of(binlog::Server& server, const TableInfo& table);

// For each column of a logged table: whether it is known not to be generated. One that the account cannot see, or that
// is gone, counts as such only if the server is set to log partial row images, which explains its absence as well.
std::vector<bool> ordinary_columns(binlog::Server& server, const TableMap& logged);

bool is_system_versioned(clients::MysqlConnection& connection, const TableName& name);

// The storage engine's guess. It shortens the session's wait for locks, and gives nothing for a table that is locked.
std::optional<uint64_t> estimate_rows(clients::MysqlConnection& connection, const TableName& name);

bool is_missing_table(const clients::MysqlError& refusal);
std::string quote_table(const TableName& name);

values::Kind kind_of(const ColumnInfo& column);
// Names, types and key: enough to try rules on, not to decode rows.
values::Column outline_of(const ColumnInfo& column);
TableMap outline_of(const TableInfo& table);

}  // namespace binwake::snapshot
