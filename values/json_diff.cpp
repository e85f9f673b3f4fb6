#include "values/json_diff.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "base/errors.h"
#include "values/binary_json.h"
#include "values/json_path.h"

namespace binwake::values {
namespace {

enum class Operation : uint8_t { replace = 0, insert = 1, remove = 2 };

// Inserting or removing a member moves those after it. This bounds the time that one update can take.
constexpr size_t kMaxMovedMembers = 1'000'000'000;

// A value, opened into its members only if an edit passes through it.
struct Node {
  std::string key;
  JsonValue value;
  bool opened = false;
  std::vector<Node> members;
};

[[noreturn]] void throw_misfit() {
  throw DecodeError("a partial JSON update names a path that the document before it lacks");
}

bool fits(const Node& node, const JsonStep& step) {
  return node.value.is_container() && node.value.is_object() == (step.into == JsonStep::Into::member);
}

void open(Node& container) {
  if (std::exchange(container.opened, true)) return;
  for (JsonMembers members(container.value); members.next();) {
    container.members.push_back({std::string(members.key()), members.value()});
  }
}

// Where a step's member is, or where the server would insert it.
struct Place {
  std::vector<Node>::iterator at;
  bool found;
};

Place locate(Node& container, const JsonStep& step) {
  if (!fits(container, step)) throw_misfit();
  open(container);
  std::vector<Node>& members = container.members;
  if (step.into == JsonStep::Into::member) {
    // Keys are stored by length, then by their bytes.
    const auto at = std::partition_point(members.begin(), members.end(), [&](const Node& member) {
      return member.key.size() != step.key.size() ? member.key.size() < step.key.size() : member.key < step.key;
    });
    return {at, at != members.end() && at->key == step.key};
  }
  const bool found = step.index < members.size();
  if (step.into == JsonStep::Into::element) return {found ? members.begin() + step.index : members.end(), found};
  return {found ? members.end() - 1 - step.index : members.begin(), found};
}

Node& descend(Node& node, const JsonStep& step) {
  const Place place = locate(node, step);
  if (!place.found) throw_misfit();
  return *place.at;
}

// Returns the number of members that it moved.
size_t apply_one(Node& root, ByteReader& in) {
  const Operation operation{in.u8()};
  if (operation > Operation::remove) {
    throw DecodeError("a partial JSON update holds the unknown operation {}", static_cast<int>(operation));
  }
  const std::vector<JsonStep> path = parse_json_path(in.bytes(in.packed()));
  const JsonValue value = operation == Operation::remove ? JsonValue() : JsonValue::root_of(in.bytes(in.packed()));

  Node* node = &root;
  if (operation == Operation::replace) {
    for (const JsonStep& step : path) node = &descend(*node, step);
    *node = {std::move(node->key), value};
    return 0;
  }
  if (path.empty()) throw_misfit();
  for (size_t i = 0; i + 1 < path.size(); ++i) node = &descend(*node, path[i]);
  const Place place = locate(*node, path.back());
  const auto moved = static_cast<size_t>(node->members.end() - place.at);
  if (operation == Operation::insert) {
    if (place.found && node->value.is_object()) throw_misfit();
    node->members.insert(place.at, {path.back().key, value});
  } else {
    if (!place.found) throw_misfit();
    node->members.erase(place.at);
  }
  return moved;
}

// An opened container is written with 4-byte offsets, whatever its size.
JsonType written_type(const Node& node) {
  if (!node.opened) return node.value.type;
  return node.value.is_object() ? JsonType::large_object : JsonType::large_array;
}

void write(Buffer& out, const Node& node) {
  if (!node.opened) return out.append(node.value.bytes);
  constexpr size_t kOffsetBytes = 4;
  const size_t start = out.size();
  const size_t entry_bytes = 1 + kOffsetBytes + (node.value.is_object() ? kOffsetBytes + sizeof(uint16_t) : 0);
  const size_t header_bytes = 2 * kOffsetBytes + node.members.size() * entry_bytes;
  out.commit(std::fill_n(out.reserve(header_bytes), header_bytes, '\0'));

  size_t cursor = start;
  const auto fill = [&](size_t number, size_t width) {
    std::memcpy(out.data() + cursor, &number, width);
    cursor += width;
  };
  fill(node.members.size(), kOffsetBytes);
  const size_t size_at = std::exchange(cursor, cursor + kOffsetBytes);
  if (node.value.is_object()) {
    for (const Node& member : node.members) {
      fill(out.size() - start, kOffsetBytes);
      fill(member.key.size(), sizeof(uint16_t));
      out.append(member.key);
    }
  }
  for (const Node& member : node.members) {
    fill(static_cast<size_t>(written_type(member)), 1);
    if (member.value.is_inlined(kOffsetBytes)) {
      fill(ByteReader(member.value.bytes).little_endian(member.value.bytes.size()), kOffsetBytes);
    } else {
      fill(out.size() - start, kOffsetBytes);
      write(out, member);
    }
  }
  if (out.size() - start > UINT32_MAX) throw DecodeError("a partial JSON update makes a document of over 4 GB");
  cursor = size_at;
  fill(out.size() - start, kOffsetBytes);
}

}  // namespace

void apply_json_diffs(Buffer& out, std::string_view document, std::string_view diffs) {
  Node root{.value = JsonValue::root_of(document)};
  size_t moved = 0;
  for (ByteReader in(diffs); !in.empty();) {
    moved += apply_one(root, in);
    if (moved > kMaxMovedMembers) throw DecodeError("a partial JSON update moves over {} members", kMaxMovedMembers);
  }
  out.append(static_cast<char>(written_type(root)));
  write(out, root);
}

}  // namespace binwake::values
