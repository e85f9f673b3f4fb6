#include "binlog/control_events.h"

#include <bit>

#include "base/errors.h"
#include "base/inflate.h"
#include "base/text.h"

namespace binwake::binlog {
namespace {

void check_mysql_gtid(const Gtid& gtid) {
  if (gtid.number == 0 || gtid.number >= INT64_MAX || (!gtid.origin.tag.empty() && !is_gtid_tag(gtid.origin.tag))) {
    throw DecodeError("a transaction has an impossible GTID");
  }
}

void take_commit_time(GroupHead& head, uint64_t microseconds) {
  // A transaction replicated from a server that does not log it has none.
  if (microseconds != 0) head.commit_time_us = static_cast<int64_t>(microseconds & INT64_MAX);
}

void parse_mysql(GroupHead& head, ByteReader reader, bool anonymous) {
  constexpr size_t kLogicalClockBytes = 17;
  constexpr size_t kTimeBytes = 7;
  constexpr uint64_t kOriginalFollows = uint64_t{1} << 55;
  reader.skip(1);
  reader.bytes(head.gtid.origin.uuid.size()).copy(head.gtid.origin.uuid.data(), head.gtid.origin.uuid.size());
  head.gtid.number = reader.u64();
  if (!anonymous) {
    head.gtid.style = Gtid::Style::mysql;
    check_mysql_gtid(head.gtid);
  }
  if (reader.size() < kLogicalClockBytes + kTimeBytes) return;
  reader.skip(kLogicalClockBytes);
  const uint64_t immediate = reader.little_endian(kTimeBytes);
  take_commit_time(head, immediate & ~kOriginalFollows);
  if ((immediate & kOriginalFollows) != 0) take_commit_time(head, reader.little_endian(kTimeBytes));
}

// The integers of MySQL's serialization library: the low one bits of the first byte count the bytes that follow.
uint64_t read_varlen(ByteReader& reader) {
  const uint8_t first = reader.u8();
  const int following = std::countr_one(first);
  if (following == 8) return reader.u64();
  return (reader.little_endian(static_cast<size_t>(following)) << 8 | first) >> (following + 1);
}

void parse_tagged(GroupHead& head, ByteReader reader) {
  enum Field : uint8_t { kUuid = 1, kNumber = 2, kTag = 3, kImmediateTime = 6, kOriginalTime = 7 };
  for (int preamble = 0; preamble < 3; ++preamble) read_varlen(reader);
  Gtid& gtid = head.gtid;
  gtid.style = Gtid::Style::mysql;
  while (!reader.empty()) {
    const uint64_t field = read_varlen(reader);
    if (field > kOriginalTime) break;
    if (field == kUuid) {
      for (char& byte : gtid.origin.uuid) byte = static_cast<char>(read_varlen(reader));
      continue;
    }
    const uint64_t value = read_varlen(reader);
    if (field == kNumber) gtid.number = value >> 1;  // the low bit is the sign
    if (field == kTag) gtid.origin.tag = reader.bytes(value);
    if (field == kImmediateTime || field == kOriginalTime) take_commit_time(head, value);
  }
  check_mysql_gtid(gtid);
}

void parse_mariadb(GroupHead& head, ByteReader reader, uint32_t server_id) {
  enum Flag : uint8_t { kStandalone = 1, kHasCommitId = 2, kPreparesXa = 64, kCompletesXa = 128 };
  head.gtid.style = Gtid::Style::mariadb;
  head.gtid.server_id = server_id;
  head.gtid.number = reader.u64();
  head.gtid.domain = reader.u32();
  const uint8_t flags = reader.u8();
  head.open = (flags & kStandalone) == 0;
  if ((flags & kHasCommitId) != 0) reader.skip(8);
  if ((flags & (kPreparesXa | kCompletesXa)) == 0) return;
  const uint32_t format = reader.u32();
  const uint8_t global_bytes = reader.u8();
  const uint8_t branch_bytes = reader.u8();
  const std::string global = to_hex(reader.bytes(global_bytes));
  head.xid = fmt::format("X'{}',X'{}',{}", global, to_hex(reader.bytes(branch_bytes)), format);
}

void read_status_variables(Query& query, ByteReader reader) {
  enum Code : uint8_t {
    kFlags = 0,
    kSqlMode = 1,
    kAutoIncrement = 3,
    kCharset = 4,
    kTimeZone = 5,
    kCatalog = 6,
    kLocale = 7,
    kDatabaseCharset = 8,
    kDatabaseList = 12
  };
  // They have no lengths, but those that matter here come first.
  while (!reader.empty()) {
    switch (const uint8_t code = reader.u8()) {
      case kFlags:
      case kAutoIncrement: reader.skip(4); break;
      case kSqlMode: query.sql_mode = reader.u64(); break;
      case kTimeZone:
      case kCatalog: reader.skip(reader.u8()); break;
      case kCharset:
        query.client_collation = reader.u16();
        reader.skip(4);
        break;
      case kLocale:
      case kDatabaseCharset: reader.skip(2); break;
      default: query.lacks_database_list = code > kDatabaseList; return;
    }
  }
}

}  // namespace

GroupHead parse_group_head(const Event& event) {
  GroupHead head;
  head.commit_time_us = int64_t{event.header.timestamp} * 1'000'000;
  const ByteReader reader(event.body);
  switch (event.header.type) {
    case EventType::mariadb_gtid: parse_mariadb(head, reader, event.header.server_id); break;
    case EventType::tagged_gtid: parse_tagged(head, reader); break;
    default: parse_mysql(head, reader, event.header.type == EventType::anonymous_gtid);
  }
  return head;
}

XaPrepare parse_xa_prepare(const Event& event) {
  return {ByteReader(event.body).u8() != 0};
}

Query parse_query(const Event& event, Buffer& scratch) {
  constexpr size_t kLoadFileFieldBytes = 13;
  ByteReader reader(event.body);
  Query query{.thread_id = reader.u32()};
  reader.skip(4);
  const uint8_t db_bytes = reader.u8();
  reader.skip(2);
  const uint16_t status_bytes = reader.u16();
  if (event.header.type == EventType::execute_load_query) reader.skip(kLoadFileFieldBytes);
  read_status_variables(query, ByteReader(reader.bytes(status_bytes)));
  query.default_db = reader.bytes(db_bytes);
  reader.skip(1);
  query.text = reader.rest();
  if (event.header.type == EventType::compressed_query) {
    scratch.clear();
    inflate_mariadb(scratch, reader);
    query.text = scratch.view();
  }
  return query;
}

void inflate_mariadb(Buffer& out, ByteReader packed) {
  const uint8_t head = packed.u8();
  const size_t length_bytes = head & 7;
  if ((head & 0xf0) != 0x80 || length_bytes < 1 || length_bytes > 4) {
    throw DecodeError("an event is compressed in an unknown way");
  }
  const uint64_t size = packed.big_endian(length_bytes);
  inflate(out, Deflated::zlib, packed.rest(), size);
}

}  // namespace binwake::binlog
