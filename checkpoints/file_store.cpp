#include "checkpoints/file_store.h"

#include <fcntl.h>

#include "base/errors.h"

namespace binwake::checkpoints {

FileStore::FileStore(std::string path) : path_(std::move(path)), lock_(path_ + ".lock", O_RDWR | O_CREAT) {
  if (!lock_.try_lock()) throw Failure("another process is using the checkpoint file {}. Give each its own", path_);
}

void FileStore::store(const Checkpoint& checkpoint) const {
  replace_file_durably(path_, checkpoint.encode() + "\n");
}

std::optional<Checkpoint> FileStore::load_file(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{4} << 20;
  const std::optional<std::string> content = read_file(path, kMaxBytes);
  if (!content) return std::nullopt;
  try {
    return Checkpoint::decode(*content);
  } catch (const DecodeError& error) {
    throw Failure(
        "the checkpoint in {} is damaged: {}. Restore the file, or remove it and say where to start with --from", path,
        error.what());
  }
}

}  // namespace binwake::checkpoints
