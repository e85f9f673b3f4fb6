#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "clients/url.h"

namespace binwake::monitor {

// An IP address or localhost, and a port. Throws UsageError.
clients::Authority parse_listen_address(std::string_view text);

// Answers GET and HEAD on a thread of its own, with limits on a request's size and time and on connections.
class HttpServer {
 public:
  struct Response {
    unsigned status = 200;
    std::string_view content_type;
    std::string body;
  };
  // Both are called on the server's thread.
  struct Handlers {
    std::function<Response(std::string_view path)> get;
    std::function<void()> tick;
    std::chrono::milliseconds tick_interval;
  };

  // While another process has the address, it tries again at each tick. Throws Failure if it can never have it.
  HttpServer(const clients::Authority& address, Handlers handlers);
  ~HttpServer();

 private:
  class Loop;

  std::unique_ptr<Loop> loop_;
};

}  // namespace binwake::monitor
