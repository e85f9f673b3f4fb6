#include "checkpoints/snapshots_json.h"

#include <algorithm>
#include <array>

#include "base/json_fields.h"
#include "base/json_text.h"

namespace binwake::checkpoints {
namespace {

using snapshot::Job;

constexpr std::array<std::string_view, 3> kKinds = {"configured", "requested", "outbox"};

template <typename Item, typename Encode>
std::string encode_list(const std::vector<Item>& items, const Encode& encode) {
  std::vector<std::string> parts(items.size());
  std::transform(items.begin(), items.end(), parts.begin(), encode);
  return "[" + join(parts, ",") + "]";
}

std::vector<std::string> texts(const Json& object, std::string_view name) {
  std::vector<std::string> all;
  for (const Json& item : fields::list(object, name)) {
    if (!item.is_string()) throw DecodeError("its \"{}\" holds something other than text", name);
    all.push_back(item.string());
  }
  return all;
}

}  // namespace

std::string encode_job(const Job& job) {
  const auto table = [](const binlog::TableName& name) {
    return fmt::format(R"({{"db":{},"table":{}}})", json_string(name.db), json_string(name.table));
  };
  return fmt::format(
      R"({{"id":{},"kind":"{}","topic":{},"tables":{},"key":{},"after":{},"rows":{},"error":{}}})", json_string(job.id),
      kKinds.at(static_cast<size_t>(job.kind)), json_string(job.topic), encode_list(job.tables, table),
      json_string(job.bookmark.key_definition),
      encode_list(job.bookmark.last_key, [](const std::string& part) { return json_string(to_hex(part)); }), job.rows,
      json_string(job.error));
}

Job decode_job(const Json& stored) {
  const auto* kind = std::find(kKinds.begin(), kKinds.end(), fields::text(stored, "kind"));
  if (kind == kKinds.end()) throw DecodeError("a snapshot is of an unknown kind");
  Job job{.id = fields::text(stored, "id"),
          .kind = static_cast<Job::Kind>(kind - kKinds.begin()),
          .topic = fields::text(stored, "topic"),
          .bookmark = {fields::text(stored, "key")},
          .rows = fields::number<uint64_t>(stored, "rows"),
          .error = fields::text(stored, "error")};
  for (const Json& table : fields::list(stored, "tables"))
    job.tables.push_back({fields::text(table, "db"), fields::text(table, "table")});
  for (const std::string& hex : texts(stored, "after")) {
    const std::optional<std::string> part = from_hex(hex);
    if (!part) throw DecodeError("a snapshot's \"after\" is not in hex");
    job.bookmark.last_key.push_back(*part);
  }
  return job;
}

std::string encode_snapshots(const snapshot::Progress& progress) {
  const auto covered = [](const snapshot::Covered& block) {
    return fmt::format(R"({{"tables":{},"exclude":{},"topic":{}}})", encode_list(block.tables, json_string),
                       encode_list(block.exclude, json_string), json_string(block.topic));
  };
  return fmt::format(R"({{"jobs":{},"covered":{}}})", encode_list(progress.jobs, encode_job),
                     encode_list(progress.covered, covered));
}

snapshot::Progress decode_snapshots(const Json& stored) {
  snapshot::Progress progress;
  for (const Json& job : fields::list(stored, "jobs")) progress.jobs.push_back(decode_job(job));
  for (const Json& block : fields::list(stored, "covered")) {
    progress.covered.push_back({texts(block, "tables"), texts(block, "exclude"), fields::text(block, "topic")});
  }
  return progress;
}

}  // namespace binwake::checkpoints
