#pragma once

#include <stop_token>

#include "binlog/server.h"

namespace binwake::binlog {

// Asks every candidate at once, and returns the options of the one to read: a writable server before a read-only one,
// then the one with the most transactions, then the first listed. If none answers, throws what one of them did.
clients::MysqlOptions choose_candidate(const clients::MysqlOptions& options, const std::stop_token& stop);

// Whether more transactions can be expected to reach the server's log from another's.
bool is_replicating(Server& server, const GtidSet& wanted);

}  // namespace binwake::binlog
