#include "values/json_path.h"

#include <array>
#include <charconv>

#include "base/errors.h"
#include "base/utf8.h"
#include "values/binary_json.h"

namespace binwake::values {
namespace {

[[noreturn]] void throw_malformed() {
  throw DecodeError("a partial JSON update holds a malformed path");
}

bool take(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

char take_byte(std::string_view& rest) {
  if (rest.empty()) throw_malformed();
  const char byte = rest.front();
  rest.remove_prefix(1);
  return byte;
}

uint32_t take_number(std::string_view& rest, int base, size_t max_digits) {
  const std::string_view digits = rest.substr(0, max_digits);
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  if (error != std::errc()) throw_malformed();
  rest.remove_prefix(static_cast<size_t>(end - digits.data()));
  return number;
}

// The server escapes quotes, backslashes and control characters only, so there are no surrogate pairs to join.
std::string take_quoted_key(std::string_view& rest) {
  constexpr std::string_view kEscapes = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  std::string key;
  while (!take(rest, "\"")) {
    if (take(rest, "\\u")) {
      std::array<char, 4> bytes;
      key.append(bytes.data(), put_utf8(bytes.data(), take_number(rest, 16, 4)));
    } else if (take(rest, "\\")) {
      const size_t escape = kEscapes.find(take_byte(rest));
      if (escape == std::string_view::npos) throw_malformed();
      key += kMeanings[escape];
    } else {
      key += take_byte(rest);
    }
  }
  return key;
}

JsonStep take_step(std::string_view& rest) {
  JsonStep step;
  if (take(rest, ".\"")) {
    step.key = take_quoted_key(rest);
  } else if (take(rest, ".")) {
    step.key = rest.substr(0, rest.find_first_of(".["));
    rest.remove_prefix(step.key.size());
  } else if (take(rest, "[")) {
    const bool from_end = take(rest, "last");
    step.into = from_end ? JsonStep::Into::element_from_end : JsonStep::Into::element;
    if (!from_end || take(rest, "-")) step.index = take_number(rest, 10, std::string_view::npos);
    if (!take(rest, "]")) throw_malformed();
  } else {
    throw_malformed();
  }
  if (step.key.size() > UINT16_MAX) throw_malformed();
  return step;
}

}  // namespace

std::vector<JsonStep> parse_json_path(std::string_view path) {
  if (!take(path, "$")) throw_malformed();
  std::vector<JsonStep> steps;
  while (!path.empty()) {
    if (steps.size() == kMaxJsonDepth) throw DecodeError("a JSON path is deeper than {} levels", kMaxJsonDepth);
    steps.push_back(take_step(path));
  }
  return steps;
}

}  // namespace binwake::values
