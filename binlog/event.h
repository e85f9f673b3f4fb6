#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "binlog/position.h"
#include "values/charset.h"

namespace binwake::binlog {

enum class EventType : uint8_t {
  query = 2,
  stop = 3,
  rotate = 4,
  intvar = 5,
  append_block = 9,
  delete_file = 11,
  rand = 13,
  user_var = 14,
  format_description = 15,
  xid = 16,
  begin_load_query = 17,
  execute_load_query = 18,
  table_map = 19,
  write_rows_v1 = 23,
  update_rows_v1 = 24,
  delete_rows_v1 = 25,
  incident = 26,
  heartbeat = 27,
  ignorable = 28,
  rows_query = 29,
  write_rows = 30,
  update_rows = 31,
  delete_rows = 32,
  gtid = 33,
  anonymous_gtid = 34,
  previous_gtids = 35,
  transaction_context = 36,
  view_change = 37,
  xa_prepare = 38,
  partial_update_rows = 39,
  transaction_payload = 40,
  heartbeat_v2 = 41,
  tagged_gtid = 42,
  // MariaDB's own
  annotate_rows = 160,
  binlog_checkpoint = 161,
  mariadb_gtid = 162,
  gtid_list = 163,
  start_encryption = 164,
  compressed_query = 165,
  compressed_write_rows_v1 = 166,
  compressed_update_rows_v1 = 167,
  compressed_delete_rows_v1 = 168,
};

constexpr size_t kEventHeaderBytes = 19;
// The servers' largest packet, and room for a header.
constexpr size_t kMaxEventBytes = (size_t{1} << 30) + 4096;

struct EventHeader {
  static constexpr uint16_t kArtificial = 0x20;
  static constexpr uint16_t kIgnorable = 0x80;

  uint32_t timestamp = 0;
  EventType type{};
  uint32_t server_id = 0;
  uint32_t size = 0;
  uint32_t log_pos = 0;
  uint16_t flags = 0;

  // Throws DecodeError for an impossible size.
  static EventHeader parse(std::string_view bytes);
};

struct Event {
  EventHeader header;
  std::string_view body;  // without the checksum; valid until the next event is read
  uint64_t start = 0;     // both the same for an event that the server made up
  uint64_t end = 0;

  uint32_t digest() const;
};

// The server that wrote a log.
struct Writer {
  values::Flavor flavor = values::Flavor::mysql;
  uint32_t version = 0;  // 80021 for 8.0.21

  // As in 8.4.2-log or 10.11.19-MariaDB.
  static Writer parse(std::string_view version_text);
  bool operator==(const Writer&) const = default;
};

// How the events of the current log are framed, as its format description says.
class Framing {
 public:
  // Checks a whole event's size and checksum. Throws DecodeError.
  Event unwrap(std::string_view bytes);

  Writer writer() const { return writer_; }

 private:
  std::string_view adopt_format(std::string_view bytes);

  bool described_ = false;
  bool checksums_ = false;
  Writer writer_;
};

class EventSource {
 public:
  virtual ~EventSource() = default;

  // False at the end. Damage throws DecodeError, with the file and position.
  virtual bool next(Event& event) = 0;

  // Of the latest event.
  const std::shared_ptr<const LogFile>& log() const { return log_; }
  Writer writer() const { return framing_.writer(); }

 protected:
  std::shared_ptr<const LogFile> log_;
  Framing framing_;
};

}  // namespace binwake::binlog
