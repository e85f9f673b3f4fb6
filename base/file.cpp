#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/errors.h"

namespace binwake {
namespace {

std::string reason() {
  return std::generic_category().message(errno);
}

// Calls `step` with the count so far until `size` bytes have moved or it moves none. Negative on failure.
template <typename Step>
ssize_t transfer(size_t size, const Step& step) {
  size_t done = 0;
  while (done < size) {
    const ssize_t moved = step(done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0) return moved;
    if (moved == 0) break;
    done += static_cast<size_t>(moved);
  }
  return static_cast<ssize_t>(done);
}

}  // namespace

File::File(std::string path, int flags)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0666)), path_(std::move(path)) {
  if (descriptor_ < 0) fail("open");
}

File File::unlinked(const std::string& directory) {
  std::string name = directory + "/binwake-XXXXXX";
  std::string shown = "a temporary file in " + directory;
  File file(::mkostemp(name.data(), O_CLOEXEC | O_APPEND), std::move(shown));
  if (file.descriptor_ < 0 || ::unlink(name.c_str()) != 0) file.fail("create");
  return file;
}

File File::duplicate(int descriptor, std::string name) {
  File file(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), std::move(name));
  if (file.descriptor_ < 0) file.fail("open");
  return file;
}

File File::standard_output() {
  // With a pipe's usual 64 KB, the two ends spend more time waking each other than copying. Other files ignore this.
  ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);
  return duplicate(STDOUT_FILENO, "standard output");
}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

size_t File::read(char* into, size_t size) {
  const ssize_t count = transfer(size, [&](size_t done) { return ::read(descriptor_, into + done, size - done); });
  if (count < 0) fail("read");
  return static_cast<size_t>(count);
}

size_t File::read_at(uint64_t offset, char* into, size_t size) const {
  const ssize_t count = transfer(size, [&](size_t done) {
    return ::pread(descriptor_, into + done, size - done, static_cast<off_t>(offset + done));
  });
  if (count < 0) fail("read");
  return static_cast<size_t>(count);
}

void File::write(std::string_view bytes) {
  const ssize_t count = transfer(
      bytes.size(), [&](size_t done) { return ::write(descriptor_, bytes.data() + done, bytes.size() - done); });
  if (count < 0 && errno == EPIPE) throw OutputClosed();
  if (count != static_cast<ssize_t>(bytes.size())) fail("write");
}

void File::truncate(uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail("shorten");
}

void File::sync() {
  if (::fsync(descriptor_) != 0 && errno != EINVAL && errno != EROFS) fail("sync");
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail("lock");
  return false;
}

bool File::is_terminal() const {
  return ::isatty(descriptor_) == 1;
}

std::optional<char> File::last_byte() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return std::nullopt;
  char last = 0;
  File(fmt::format("/dev/fd/{}", descriptor_), O_RDONLY).read_at(static_cast<uint64_t>(status.st_size) - 1, &last, 1);
  return last;
}

void File::fail(std::string_view action) const {
  throw Failure("cannot {} {}: {}", action, path_, reason());
}

bool wants_colour(const File& out) {
  return out.is_terminal() && std::getenv("NO_COLOR") == nullptr;
}

std::optional<std::string> read_file(const std::string& path, size_t max_bytes) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  std::string content(max_bytes + 1, '\0');
  content.resize(File(path, O_RDONLY).read(content.data(), content.size()));
  if (content.size() > max_bytes) throw Failure("{} is longer than the limit of {} bytes", path, max_bytes);
  return content;
}

void replace_file_durably(const std::string& path, std::string_view content) {
  const std::string fresh = path + ".new";
  File file(fresh, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(content);
  file.sync();
  if (::rename(fresh.c_str(), path.c_str()) != 0) throw Failure("cannot replace {}: {}", path, reason());
  const size_t slash = path.rfind('/');
  File(slash == std::string::npos ? "." : path.substr(0, slash + 1), O_RDONLY | O_DIRECTORY).sync();
}

}  // namespace binwake
