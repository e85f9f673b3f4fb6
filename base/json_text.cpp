#include "base/json_text.h"

#include <array>
#include <cctype>

#include "base/utf8.h"

namespace binwake {
namespace {

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// The two digits for each 12 bits.
constexpr auto kBase64Pairs = [] {
  std::array<std::array<char, 2>, 4096> pairs{};
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {kBase64Digits[i >> 6], kBase64Digits[i & 63]};
  return pairs;
}();

char* put_base64_group(char* at, uint32_t bits) {
  std::memcpy(at, kBase64Pairs[bits >> 12].data(), 2);
  std::memcpy(at + 2, kBase64Pairs[bits & 0xFFF].data(), 2);
  return at + 4;
}

// Checks JSON text while copying its tokens to room for all of it. Does not recurse, so any depth will do.
class Compactor {
 public:
  Compactor(std::string_view text, char* to)
      : from_(reinterpret_cast<const uint8_t*>(text.data())), end_(from_ + text.size()), to_(to) {}

  // The end of the copy, or null if the text is not one JSON value.
  const char* run() {
    std::string closers;
    do {
      if (!closers.empty() && closers.back() == '}' && !(token('"') && string_rest() && token(':'))) return nullptr;
      if (const char closer = token('{') ? '}' : token('[') ? ']' : '\0') {
        if (!token(closer)) {
          closers.push_back(closer);
          continue;
        }
      } else if (!scalar()) {
        return nullptr;
      }
      while (!closers.empty() && !token(',')) {
        if (!token(closers.back())) return nullptr;
        closers.pop_back();
      }
    } while (!closers.empty());
    skip_space();
    return left() == 0 ? to_ : nullptr;
  }

 private:
  size_t left() const { return static_cast<size_t>(end_ - from_); }
  // NUL at the end, since it is valid nowhere.
  char peek() const { return from_ < end_ ? static_cast<char>(*from_) : '\0'; }
  void copy() { *to_++ = static_cast<char>(*from_++); }
  bool take(char wanted) {
    if (peek() != wanted) return false;
    copy();
    return true;
  }
  void skip_space() {
    while (peek() == ' ' || peek() == '\n' || peek() == '\r' || peek() == '\t') ++from_;
  }
  bool token(char wanted) {
    skip_space();
    return take(wanted);
  }

  bool scalar() {
    switch (peek()) {
      case '"': return take('"') && string_rest();
      case 't': return word("true");
      case 'f': return word("false");
      case 'n': return word("null");
      default: return number();
    }
  }
  bool word(std::string_view letters) {
    for (const char letter : letters) {
      if (!take(letter)) return false;
    }
    return true;
  }
  bool digits() {
    const uint8_t* first = from_;
    while (peek() >= '0' && peek() <= '9') copy();
    return from_ != first;
  }
  bool number() {
    take('-');
    if (!take('0') && !digits()) return false;
    if (take('.') && !digits()) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return digits();
  }
  bool string_rest() {
    for (;;) {
      const size_t plain = copy_plain<Escape::json>(to_, from_, left());
      from_ += plain;
      to_ += plain;
      if (take('"')) return true;
      if (take('\\') ? !escape_rest() : !wide_character()) return false;
    }
  }
  bool escape_rest() {
    if (!take('u')) return std::string_view("\"\\/bfnrt").find(peek()) != std::string_view::npos && take(peek());
    for (int i = 0; i < 4; ++i) {
      if (std::isxdigit(static_cast<uint8_t>(peek())) == 0) return false;
      copy();
    }
    return true;
  }
  bool wide_character() {
    const size_t size = left() > 0 ? valid_utf8_size(from_, left()) : 0;
    for (size_t i = 0; i < size; ++i) copy();
    return size > 1;
  }

  const uint8_t* from_;
  const uint8_t* end_;
  char* to_;
};

}  // namespace

char* put_escape(char* at, char32_t code) {
  *at++ = '\\';
  switch (code) {
    case '"': *at++ = '"'; break;
    case '\\': *at++ = '\\'; break;
    case '\b': *at++ = 'b'; break;
    case '\f': *at++ = 'f'; break;
    case '\n': *at++ = 'n'; break;
    case '\r': *at++ = 'r'; break;
    case '\t': *at++ = 't'; break;
    default:
      for (const char letter : {'u', '0', '0', "01"[code >> 4], "0123456789abcdef"[code & 15]}) *at++ = letter;
  }
  return at;
}

void append_json_string(Buffer& out, std::string_view utf8) {
  transcode<Escape::json, true>(out, utf8, Reads<&read_utf8>());
}

std::string json_string(std::string_view utf8) {
  Buffer out;
  append_json_string(out, utf8);
  return std::string(out.view());
}

void append_base64(Buffer& out, std::string_view bytes) {
  const auto byte = [&](size_t i) -> uint32_t { return static_cast<uint8_t>(bytes[i]); };
  char* at = out.reserve((bytes.size() + 2) / 3 * 4);
  size_t done = 0;
  for (; done + 3 <= bytes.size(); done += 3) {
    at = put_base64_group(at, byte(done) << 16 | byte(done + 1) << 8 | byte(done + 2));
  }
  if (const size_t left = bytes.size() - done; left > 0) {
    at = put_base64_group(at, byte(done) << 16 | (left == 2 ? byte(done + 1) << 8 : 0));
    at[-1] = '=';
    if (left == 1) at[-2] = '=';
  }
  out.commit(at);
}

bool is_utf8(std::string_view bytes) {
  const auto* at = reinterpret_cast<const uint8_t*>(bytes.data());
  for (size_t left = bytes.size(); left > 0;) {
    uint64_t word = 0x80;
    if (left >= sizeof word) std::memcpy(&word, at, sizeof word);
    const size_t size = (word & 0x8080808080808080) == 0 ? sizeof word : valid_utf8_size(at, left);
    if (size == 0) return false;
    at += size;
    left -= size;
  }
  return true;
}

bool append_if_json(Buffer& out, std::string_view text) {
  const char* end = Compactor(text, out.reserve(text.size())).run();
  if (end != nullptr) out.commit(end);
  return end != nullptr;
}

}  // namespace binwake
