#include "base/inflate.h"

#include <libdeflate.h>

#include <memory>
#include <new>

#include "base/errors.h"

namespace binwake {

void inflate(Buffer& out, Deflated wrapping, std::string_view packed, size_t size) {
  constexpr size_t kBestDeflateRatio = 1032;
  if (size > kMaxInflatedBytes) {
    throw DecodeError("compressed data would inflate to {} bytes, past the limit of {}", size, kMaxInflatedBytes);
  }
  if (size > packed.size() * kBestDeflateRatio) {
    throw DecodeError("{} compressed bytes cannot hold the {} that they claim", packed.size(), size);
  }
  thread_local const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), &libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  const auto decompress = wrapping == Deflated::zlib ? libdeflate_zlib_decompress : libdeflate_deflate_decompress;
  char* at = out.reserve(size);
  if (decompress(decompressor.get(), packed.data(), packed.size(), at, size, nullptr) != LIBDEFLATE_SUCCESS) {
    throw DecodeError("compressed data does not inflate to the {} bytes that it claims", size);
  }
  out.commit(at + size);
}

}  // namespace binwake
