#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "binlog/assembler.h"
#include "binlog/transaction.h"
#include "clients/mysql_options.h"

namespace binwake::binlog {

struct ReaderOptions {
  AssemblerOptions assembly;
  std::vector<std::string> skipped_xids;
  std::function<void(bool connected)> on_connection;  // if set, called on the reading thread
};

// The log as steps that hold only committed changes, each once, in commit order. Used by one thread.
class Reader {
 public:
  virtual ~Reader() = default;

  // Waits for the next step. Nothing at the end. Throws Failure, or Stopped.
  virtual std::optional<Step> next() = 0;
};

// Never ends. Reconnects as often as it must, and each time checks that the server still has the same history.
std::unique_ptr<Reader> read_server(const clients::MysqlOptions& source, ReaderOptions options, const Position& start,
                                    const std::stop_token& stop);

std::unique_ptr<Reader> read_files(std::vector<std::string> paths, ReaderOptions options);

}  // namespace binwake::binlog
