#include "base/json.h"

// RapidJSON 1.1.0 adds to a null pointer to see whether its empty stack must grow, which Clang's UBSan reports.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

namespace binwake {
namespace {

// A class of our own, since RapidJSON parses its own streams in a copy, which hides the position from a handler.
struct Stream : rapidjson::MemoryStream {
  using MemoryStream::MemoryStream;
};

// Notes the children of the outermost value, or the value itself if it is a string.
class Children : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Children> {
 public:
  explicit Children(std::string_view text) : text_(text), stream_(text.data(), text.size()) {
    constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseValidateEncodingFlag;
    valid = !rapidjson::Reader().Parse<kFlags>(stream_, *this).IsError() && stream_.Tell() == text.size();
  }

  bool Default() { return end_value(); }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (depth_ == 0) string.assign(text, size);
    return end_value();
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (depth_ == 1) {
      name_.assign(text, size);
      start_ = stream_.Tell();
    }
    return true;
  }
  bool StartObject() {
    if (depth_ == 0) start_ = stream_.Tell();
    return ++depth_ < kMaxDepth;
  }
  bool StartArray() { return StartObject(); }
  bool EndObject(rapidjson::SizeType /*count*/) {
    --depth_;
    return end_value();
  }
  bool EndArray(rapidjson::SizeType count) { return EndObject(count); }

  bool valid = false;
  std::string string;
  Json::Members members;

 private:
  static constexpr size_t kMaxDepth = 512;

  bool end_value() {
    if (depth_ != 1) return true;
    const size_t first = text_.find_first_not_of(" \t\r\n:,", start_);
    start_ = stream_.Tell();
    members.emplace_back(name_, Json(text_.substr(first, start_ - first)));
    return true;
  }

  std::string_view text_;
  Stream stream_;
  size_t depth_ = 0;
  size_t start_ = 0;
  std::string name_;
};

}  // namespace

bool Json::is_valid() const {
  return Children(text_).valid;
}

std::string Json::string() const {
  return is_string() ? Children(text_).string : "";
}

Json::Members Json::members() const {
  return is_object() ? Children(text_).members : Members();
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  for (const auto& [name, item] : is_array() ? Children(text_).members : Members()) items.push_back(item);
  return items;
}

std::optional<Json::Members> Json::members_if_valid() const {
  Children children(text_);
  if (!children.valid) return std::nullopt;
  return is_object() ? std::move(children.members) : Members();
}

Json Json::operator[](std::string_view name) const {
  return member_of(members(), name);
}

Json member_of(const Json::Members& members, std::string_view name) {
  for (const auto& [its_name, value] : members) {
    if (its_name == name) return value;
  }
  return {};
}

}  // namespace binwake
