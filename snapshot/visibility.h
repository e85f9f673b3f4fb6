#pragma once

#include <set>
#include <string>

#include "binlog/position.h"
#include "binlog/server.h"

namespace binwake::snapshot {

// A transaction is in the binlog a moment before SELECT can see it, and with semi-synchronous replication for as long
// as a replica takes. A chunk read in that moment would overwrite a published change with the row's older state.
//
// Begins a read-only transaction that is proven to see all up to `published`, which includes the commits of these XA
// transactions. False, with no transaction begun, if that cannot be shown within a short time.
bool begin_reading_after(binlog::Server& server, const binlog::Position& published,
                         const std::set<std::string>& committed_xids);

// Throws Failure, with the GRANT, if the account cannot get that proof.
void require_visibility_proof(binlog::Server& server, binlog::Tracking tracking);

}  // namespace binwake::snapshot
