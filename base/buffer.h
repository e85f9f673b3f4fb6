#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace binwake {

// A growing byte buffer that encoders write into directly. Growth invalidates pointers and views into it.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept
      : data_(std::move(other.data_)),
        size_(std::exchange(other.size_, 0)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }

  // Room for `bytes` more. Write there, then pass the end of what was written to commit().
  char* reserve(size_t bytes) {
    if (capacity_ - size_ <= bytes) grow(bytes);
    return data_.get() + size_;
  }
  void commit(const char* end) { size_ = static_cast<size_t>(end - data_.get()); }

  void append(char byte) {
    *reserve(1) = byte;
    ++size_;
  }
  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(reserve(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  template <std::integral Integer>
  void append_number(Integer number) {
    constexpr size_t kMaxDigits = 20;
    char* at = reserve(kMaxDigits);
    commit(std::to_chars(at, at + kMaxDigits, number).ptr);
  }

  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }

  char* data() { return data_.get(); }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  // Never a null view, since Kafka tells an empty value from a missing one.
  std::string_view view() const { return {data_ ? data_.get() : "", size_}; }

 private:
  struct Free {
    void operator()(char* data) const { std::free(data); }
  };

  void grow(size_t bytes);

  std::unique_ptr<char, Free> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace binwake
