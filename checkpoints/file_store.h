#pragma once

#include <optional>
#include <string>

#include "base/file.h"
#include "checkpoints/checkpoint.h"

namespace binwake::checkpoints {

// A checkpoint in a file, for one process at a time.
class FileStore {
 public:
  explicit FileStore(std::string path);

  std::optional<Checkpoint> load() const { return load_file(path_); }
  // Once this returns, the checkpoint survives a power loss.
  void store(const Checkpoint& checkpoint) const;

  // Without the lock, to look at it.
  static std::optional<Checkpoint> load_file(const std::string& path);

 private:
  std::string path_;
  File lock_;
};

}  // namespace binwake::checkpoints
