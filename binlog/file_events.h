#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/file.h"
#include "binlog/event.h"

namespace binwake::binlog {

// The events of binlog files, in the order given.
class FileEvents : public EventSource {
 public:
  explicit FileEvents(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  bool next(Event& event) override;

 private:
  void open_next();
  bool read_event(Event& event);
  std::string_view peek(size_t size);

  std::vector<std::string> paths_;
  size_t opened_ = 0;
  std::optional<File> file_;
  Buffer window_;
  size_t consumed_ = 0;  // of the window
  uint64_t offset_ = 0;
};

}  // namespace binwake::binlog
