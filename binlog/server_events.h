#pragma once

#include <functional>
#include <string>

#include "binlog/event.h"
#include "binlog/server.h"

namespace binwake::binlog {

// The error with which a server declines or abandons a stream, whatever the reason.
constexpr unsigned kCannotStream = 1236;

// The events that a server streams. A lost connection throws Transient.
class ServerEvents : public EventSource {
 public:
  // Follows the log from `position`, and waits at its end.
  ServerEvents(Server server, const Position& position);
  // Reads from a place in a file to the end of the newest log.
  ServerEvents(Server server, const FileOffset& from);

  bool next(Event& event) override;
  // Called at each heartbeat, which the server sends when it has nothing else. It may throw.
  void on_idle(std::function<void()> call) { on_idle_ = std::move(call); }

 private:
  void start(clients::DumpRequest request, const FileOffset& from);
  void begin_log(const Event& rotate);
  void place(Event& event);
  bool receive(Event& event);

  Server server_;
  std::function<void()> on_idle_;
  std::string log_name_;
  uint64_t offset_ = 0;
  bool by_gtid_ = false;
  FileOffset done_until_;  // events before it are of no interest
};

}  // namespace binwake::binlog
