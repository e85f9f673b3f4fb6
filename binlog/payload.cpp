#include "binlog/payload.h"

#include <zstd.h>

#include <algorithm>
#include <new>
#include <optional>

#include "base/byte_reader.h"
#include "base/errors.h"

namespace binwake::binlog {
namespace {

constexpr size_t kStepBytes = size_t{1} << 20;

struct Payload {
  bool compressed = false;
  uint64_t inflated_bytes = 0;
  std::string_view bytes;
};

Payload parse_payload(std::string_view body) {
  enum Field : uint8_t { kEnd = 0, kAlgorithm = 2, kInflatedSize = 3 };
  enum Algorithm : uint8_t { kZstd = 0, kNone = 255 };
  ByteReader reader(body);
  uint64_t algorithm = UINT64_MAX;
  Payload payload;
  for (uint64_t field = reader.packed(); field != kEnd; field = reader.packed()) {
    ByteReader value(reader.bytes(reader.packed()));
    if (field == kAlgorithm) algorithm = value.packed();
    if (field == kInflatedSize) payload.inflated_bytes = value.packed();
  }
  if (algorithm != kZstd && algorithm != kNone) throw DecodeError("a transaction is compressed in an unknown way");
  payload.compressed = algorithm == kZstd;
  payload.bytes = reader.rest();
  if (!payload.compressed) payload.inflated_bytes = payload.bytes.size();
  if (payload.inflated_bytes > kMaxPayloadBytes) {
    throw DecodeError("a compressed transaction would inflate to {} bytes, past the limit of {}",
                      payload.inflated_bytes, kMaxPayloadBytes);
  }
  return payload;
}

}  // namespace

void PayloadReader::Free::operator()(ZSTD_DCtx_s* context) const {
  ZSTD_freeDCtx(context);
}

void PayloadReader::for_each_event(const Event& payload, size_t max_event_bytes,
                                   const std::function<void(const Event&)>& take) {
  const Payload packed = parse_payload(payload.body);
  input_ = packed.bytes;
  compressed_ = packed.compressed;
  if (!context_) context_.reset(ZSTD_createDCtx());
  if (!context_) throw std::bad_alloc();
  ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);

  for (uint64_t left = packed.inflated_bytes; left > 0;) {
    event_.clear();
    fill_to(kEventHeaderBytes);
    const EventHeader header = EventHeader::parse(event_.view());
    if (header.size > left) throw DecodeError("a compressed transaction inflates to more than it claims");
    if (header.size > max_event_bytes) {
      throw Failure("a compressed event would inflate to {} bytes, past the limit of {}. Raise limits.inflated_event",
                    header.size, max_event_bytes);
    }
    fill_to(header.size);
    left -= header.size;
    take({header, event_.view().substr(kEventHeaderBytes), payload.start, payload.end});
  }
  if (event_.capacity() > kStepBytes) event_ = {};
  if (ZSTD_sizeof_DCtx(context_.get()) > 8 * kStepBytes) context_.reset();
}

// Grows in steps, so that memory follows the bytes that are really there.
void PayloadReader::fill_to(size_t size) {
  while (event_.size() < size) {
    const size_t wanted = std::min(size - event_.size(), kStepBytes);
    ZSTD_outBuffer output{event_.reserve(wanted), wanted, 0};
    ZSTD_inBuffer input{input_.data(), input_.size(), 0};
    if (compressed_) {
      const size_t result = ZSTD_decompressStream(context_.get(), &output, &input);
      if (ZSTD_isError(result) != 0) {
        throw DecodeError("a compressed transaction cannot be inflated: {}", ZSTD_getErrorName(result));
      }
    } else {
      input.pos = output.pos = input_.copy(static_cast<char*>(output.dst), wanted);
    }
    if (input.pos == 0 && output.pos == 0) throw DecodeError("a compressed transaction holds less than it claims");
    input_.remove_prefix(input.pos);
    event_.commit(static_cast<char*>(output.dst) + output.pos);
  }
}

}  // namespace binwake::binlog
