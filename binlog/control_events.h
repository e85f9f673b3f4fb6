#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "binlog/event.h"
#include "binlog/gtid.h"

namespace binwake::binlog {

// What the first event of a group says of it.
struct GroupHead {
  Gtid gtid;
  int64_t commit_time_us = 0;
  bool open = false;  // whether it runs to a COMMIT or the like; on MySQL a BEGIN follows to say so
  std::string xid;    // MariaDB only
};
GroupHead parse_group_head(const Event& event);

struct XaPrepare {
  bool one_phase = false;
};
XaPrepare parse_xa_prepare(const Event& event);

struct Query {
  std::string_view default_db;
  std::string_view text;
  uint64_t sql_mode = 0;
  uint16_t client_collation = 0;     // 0 if not logged
  bool lacks_database_list = false;  // MySQL lists the databases that a statement-format session has opened tables in
  uint32_t thread_id = 0;
};
// The text of a compressed query goes into `scratch`.
Query parse_query(const Event& event, Buffer& scratch);

// Appends what MariaDB's log_bin_compress has packed into the rest of an event.
void inflate_mariadb(Buffer& out, ByteReader packed);

}  // namespace binwake::binlog
