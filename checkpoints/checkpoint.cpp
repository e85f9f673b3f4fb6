#include "checkpoints/checkpoint.h"

#include "base/errors.h"
#include "base/json.h"
#include "base/json_fields.h"
#include "base/json_text.h"
#include "base/text.h"
#include "checkpoints/snapshots_json.h"

namespace binwake::checkpoints {
namespace {

using binlog::Position;
using binlog::Tracking;

binlog::SentPart decode_sent(const Json& owner) {
  const Json sent = owner["sent"];
  if (!sent.exists()) return {};
  return {fields::number<uint32_t>(sent, "event"), fields::number<uint32_t>(sent, "rows")};
}

std::string encode_sent(binlog::SentPart sent) {
  return sent.event == 0 ? "" : fmt::format(R"(,"sent":{{"event":{},"rows":{}}})", sent.event, sent.rows);
}

PolledRows decode_polled(const Json& tables) {
  if (!tables.is_object()) throw DecodeError("its \"polled\" is not an object");
  PolledRows polled;
  for (const auto& [table, ignored] : tables.members()) {
    for (const Json& digest : fields::list(tables, table)) polled[table].insert(digest.string());
  }
  return polled;
}

std::string encode_polled(const std::optional<PolledRows>& polled) {
  if (!polled) return "";
  std::vector<std::string> tables;
  for (const auto& [table, digests] : *polled) {
    std::vector<std::string> quoted;
    for (const std::string& digest : digests) quoted.push_back(json_string(digest));
    tables.push_back(fmt::format("{}:[{}]", json_string(table), join(quoted, ",")));
  }
  return fmt::format(R"(,"polled":{{{}}})", join(tables, ","));
}

Position decode_position(const Json& root) {
  Position position;
  position.log = {fields::text(root, "file"), 0, fields::number<uint32_t>(root, "file_created"),
                  fields::text(root, "server")};
  position.log.number = binlog::log_number(position.log.name);
  position.offset = fields::number<uint64_t>(root, "pos");
  position.landmark = {fields::number<uint64_t>(root, "landmark_pos"),
                       fields::number<uint32_t>(root, "landmark_digest")};
  position.commit_time_ms = fields::number<int64_t>(root, "commit_ms");
  position.tracking = root["gtids"].is_null() ? Tracking::by_file : Tracking::by_gtid;
  if (position.tracking == Tracking::by_gtid) {
    const std::optional<binlog::GtidSet> gtids = binlog::GtidSet::parse(fields::text(root, "gtids"));
    if (!gtids) throw DecodeError("its \"gtids\" is not a GTID set");
    position.gtids = *gtids;
  }
  const bool needs_file = position.tracking == Tracking::by_file || !position.log.name.empty();
  if (needs_file && (position.log.number == 0 || position.offset < binlog::kFirstEventOffset)) {
    throw DecodeError("its \"file\" and \"pos\" are not a place in a binlog");
  }
  for (const Json& xa : fields::list(root, "prepared")) {
    position.prepared[fields::text(xa, "xid")] = {{fields::text(xa, "file"), fields::number<uint64_t>(xa, "pos")},
                                                  fields::text(xa, "server"),
                                                  fields::text(xa, "gtid"),
                                                  xa["time_ms"].exists() ? fields::number<int64_t>(xa, "time_ms") : 0,
                                                  decode_sent(xa)};
  }
  position.sent_of_next = decode_sent(root);
  position.earlier_xa_sent = root["earlier_xa_sent"].text() == "true";
  return position;
}

}  // namespace

std::string Checkpoint::encode() const {
  std::vector<std::string> prepared;
  for (const auto& [xid, xa] : position.prepared) {
    prepared.push_back(fmt::format(R"({{"xid":{},"gtid":{},"file":{},"pos":{},"server":{},"time_ms":{}{}}})",
                                   json_string(xid), json_string(xa.gtid), json_string(xa.at.file), xa.at.offset,
                                   json_string(xa.server), xa.time_ms, encode_sent(xa.sent)));
  }
  return fmt::format(
      R"({{"format":{},"name":{},"epoch":{},"seq":"{}","gtids":{},"file":{},"pos":{},"commit_ms":{},"server":{},)"
      R"("file_created":{},"landmark_pos":{},"landmark_digest":{},"prepared":[{}],"writer":{},"written_ms":{},"since":{},"control":{},"snapshots":{}{}{}{}}})",
      kCheckpointFormat, json_string(pipeline), epoch, binlog::sequence_text(epoch, position.counter),
      position.tracking == Tracking::by_gtid ? json_string(position.gtids.text()) : "null",
      json_string(position.log.name), position.offset, position.commit_time_ms, json_string(position.log.server),
      position.log.created, position.landmark.offset, position.landmark.digest, join(prepared, ","),
      json_string(writer), written_ms, since, control_offset, encode_snapshots(snapshots),
      encode_sent(position.sent_of_next), position.earlier_xa_sent ? R"(,"earlier_xa_sent":true)" : "",
      encode_polled(polled));
}

Checkpoint Checkpoint::decode(std::string_view stored) {
  const Json root(trim(stored));
  if (!root.is_object() || !root.is_valid()) throw DecodeError("it is not a JSON object");
  if (const int format = fields::number<int>(root, "format"); format != kCheckpointFormat) {
    throw Failure(
        "the checkpoint has format {}, and this binwake reads format {}. Use the version that wrote it, or newer",
        format, kCheckpointFormat);
  }
  Checkpoint checkpoint{fields::text(root, "name"), fields::number<uint32_t>(root, "epoch"), decode_position(root),
                        fields::text(root, "writer"), fields::number<int64_t>(root, "written_ms")};
  const std::optional<uint64_t> sequence = parse_integer<uint64_t>(fields::text(root, "seq"));
  if (!sequence || checkpoint.epoch > binlog::kMaxEpoch || *sequence >> binlog::kCounterBits != checkpoint.epoch) {
    throw DecodeError("its \"seq\" does not fit its \"epoch\"");
  }
  checkpoint.position.counter = *sequence & ((uint64_t{1} << binlog::kCounterBits) - 1);
  if (root["since"].exists()) checkpoint.since = fields::number<uint64_t>(root, "since");
  if (root["control"].exists()) checkpoint.control_offset = fields::number<int64_t>(root, "control");
  if (root["snapshots"].exists()) checkpoint.snapshots = decode_snapshots(root["snapshots"]);
  if (root["polled"].exists()) checkpoint.polled = decode_polled(root["polled"]);
  return checkpoint;
}

}  // namespace binwake::checkpoints
