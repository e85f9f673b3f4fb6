#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/buffer.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// The inner loop of all text output: any encoding to UTF-8, plain or escaped for a JSON string.
namespace binwake {

constexpr char32_t kReplacementCharacter = 0xFFFD;

enum class Escape : bool { none, json };

// The character at the front of some bytes, and how many of them it takes.
struct Character {
  char32_t code;
  uint32_t size;
};

constexpr bool is_surrogate(char32_t code) {
  return (code & ~char32_t{0x7FF}) == 0xD800;
}

// Reads one character of the `left` > 0 bytes. A surrogate, which the servers store, is read as such; any other
// bad byte is U+FFFD of size 1.
inline Character read_utf8(const uint8_t* at, size_t left) {
  const char32_t lead = at[0];
  if (lead < 0x80) return {lead, 1};
  const auto continues = [&](size_t i) { return i < left && (at[i] & 0xC0) == 0x80; };
  if (lead >= 0xC2 && continues(1)) {
    if (lead < 0xE0) return {(lead & 0x1F) << 6 | (at[1] & 0x3FU), 2};
    if (continues(2)) {
      const char32_t three = (lead & 0x0F) << 12 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU);
      if (lead < 0xF0) {
        if (three >= 0x800) return {three, 3};
      } else if (lead < 0xF5 && continues(3)) {
        const char32_t four = three << 6 | (at[3] & 0x3FU);
        if (four >= 0x10000 && four <= 0x10FFFF) return {four, 4};
      }
    }
  }
  return {kReplacementCharacter, 1};
}

// The size of the valid character at the front of the `left` > 0 bytes, or 0.
inline size_t valid_utf8_size(const uint8_t* at, size_t left) {
  const Character read = read_utf8(at, left);
  return (read.code == kReplacementCharacter && read.size == 1) || is_surrogate(read.code) ? 0 : read.size;
}

// Writes up to 4 bytes. UTF-8 has no form for a surrogate, which becomes U+FFFD.
inline char* put_utf8(char* at, char32_t code) {
  if (code < 0x80) {
    *at++ = static_cast<char>(code);
    return at;
  }
  if (code < 0x800) {
    *at++ = static_cast<char>(0xC0 | code >> 6);
  } else {
    if (code < 0x10000) {
      if (is_surrogate(code)) code = kReplacementCharacter;
      *at++ = static_cast<char>(0xE0 | code >> 12);
    } else {
      *at++ = static_cast<char>(0xF0 | code >> 18);
      *at++ = static_cast<char>(0x80 | (code >> 12 & 0x3F));
    }
    *at++ = static_cast<char>(0x80 | (code >> 6 & 0x3F));
  }
  *at++ = static_cast<char>(0x80 | (code & 0x3F));
  return at;
}

constexpr bool needs_escape(char32_t code) {
  return code < 0x20 || code == '"' || code == '\\';
}

// Writes up to 6 bytes for a character that needs_escape().
char* put_escape(char* at, char32_t code);

// Whether a byte is ASCII that goes to the output as it is.
template <Escape escape>
constexpr bool is_plain(uint8_t byte) {
  return byte < 0x80 && (escape == Escape::none || !needs_escape(byte));
}

// Copies the run of plain bytes at the front of `from`, and returns its size. May write up to `size` bytes.
template <Escape escape>
inline size_t copy_plain(char* to, const uint8_t* from, size_t size) {
  size_t done = 0;
#ifdef __SSE2__
  const auto special = [](__m128i block) {
    if constexpr (escape == Escape::json) {
      // The comparison is signed, so it finds the bytes above 0x7F along with the control characters.
      block = _mm_or_si128(
          _mm_cmplt_epi8(block, _mm_set1_epi8(0x20)),
          _mm_or_si128(_mm_cmpeq_epi8(block, _mm_set1_epi8('"')), _mm_cmpeq_epi8(block, _mm_set1_epi8('\\'))));
    }
    return static_cast<uint32_t>(_mm_movemask_epi8(block));
  };
  // The last block overlaps the one before it, so as not to read past the end.
  if (size >= 16) {
    for (;; done += 16) {
      const bool last = done + 16 >= size;
      if (last) done = size - 16;
      const __m128i block = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + done), block);
      if (const uint32_t found = special(block)) return done + static_cast<size_t>(std::countr_zero(found));
      if (last) return size;
    }
  }
#endif
  for (; done + 8 <= size; done += 8) {
    constexpr uint64_t kOnes = 0x0101010101010101;
    uint64_t word;
    std::memcpy(&word, from + done, 8);
    std::memcpy(to + done, &word, 8);
    uint64_t found = word;
    // A borrow can mark a plain byte too, but only above a special one.
    if constexpr (escape == Escape::json) {
      found |= (word - kOnes * 0x20) | ((word ^ kOnes * '"') - kOnes) | ((word ^ kOnes * '\\') - kOnes);
    }
    found &= kOnes * 0x80;
    if (found != 0) return done + static_cast<size_t>(std::countr_zero(found)) / 8;
  }
  for (; done < size && is_plain<escape>(from[done]); ++done) to[done] = static_cast<char>(from[done]);
  return done;
}

// A reading function as a type of its own, so that transcode() inlines it.
template <Character (*read)(const uint8_t*, size_t)>
struct Reads {
  Character operator()(const uint8_t* at, size_t left) const { return read(at, left); }
};

// Appends `bytes` as UTF-8; with Escape::json, as a quoted string. `read(at, left)` gives the next Character.
// `keeps_ascii` says that a byte below 0x80 at the start of a character is that ASCII character.
template <Escape escape, bool keeps_ascii, typename Read>
void transcode(Buffer& out, std::string_view bytes, Read read) {
  constexpr size_t kSpare = 8;  // the longest escape and both quotes
  const auto* from = reinterpret_cast<const uint8_t*>(bytes.data());
  size_t left = bytes.size();
  char* at = out.reserve(left + kSpare);
  const char* limit = out.data() + out.capacity();
  if constexpr (escape == Escape::json) *at++ = '"';
  while (left > 0) {
    if (static_cast<size_t>(limit - at) < left + kSpare) {
      out.commit(at);
      at = out.reserve(left + kSpare);
      limit = out.data() + out.capacity();
    }
    size_t taken;
    if (keeps_ascii && is_plain<escape>(*from)) {
      taken = copy_plain<escape>(at, from, left);
      at += taken;
    } else {
      const Character next = read(from, left);
      taken = next.size;
      at = escape == Escape::json && needs_escape(next.code) ? put_escape(at, next.code) : put_utf8(at, next.code);
    }
    from += taken;
    left -= taken;
  }
  if constexpr (escape == Escape::json) *at++ = '"';
  out.commit(at);
}

}  // namespace binwake
