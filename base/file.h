#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace binwake {

// An open file. Every failure throws Failure with the path and the system's reason.
class File {
 public:
  File(std::string path, int flags);
  // A new file in `directory` that has no name, so that a crash leaves nothing behind.
  static File unlinked(const std::string& directory);
  static File adopt(int descriptor, std::string name) { return {descriptor, std::move(name)}; }
  static File duplicate(int descriptor, std::string name);
  static File standard_output();

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Return fewer bytes than asked only at the end of the file.
  size_t read(char* into, size_t size);
  size_t read_at(uint64_t offset, char* into, size_t size) const;

  void write(std::string_view bytes);
  // The next write goes to the new end.
  void truncate(uint64_t size);
  // Does nothing for a pipe or a terminal.
  void sync();
  // Held until the file is closed; false if another process holds it.
  bool try_lock();
  int descriptor() const { return descriptor_; }
  bool is_terminal() const;
  // Even of a file that is open only for writing. Nothing if it is empty or no regular file.
  std::optional<char> last_byte() const;

 private:
  File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  [[noreturn]] void fail(std::string_view action) const;

  int descriptor_ = -1;
  std::string path_;
};

// For a terminal, unless NO_COLOR is set.
bool wants_colour(const File& out);

// Nothing if there is no such file. Throws Failure for one longer than `max_bytes`.
std::optional<std::string> read_file(const std::string& path, size_t max_bytes);

// After a power loss the file holds its old content or the new, and once this returns, the new.
void replace_file_durably(const std::string& path, std::string_view content);

}  // namespace binwake
