#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "tools.h"

namespace sandboxctl::mcp {

/// Serves MCP on a stream of lines. It answers as soon as it is constructed, so that a client does not give
/// up during a pull, and queues tool calls until serve().
class Server {
 public:
  /// `send` takes a line with its newline. If it throws, the client has gone.
  Server(int input, Sink send, std::string instructions, const std::stop_token& stop);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// A stop is requested on this token when the client has gone, or when one is requested on `stop`.
  [[nodiscard]] std::stop_token ended() const { return ending_.get_token(); }

  /// Runs the calls one at a time, in order, until the end. Throws if the sandbox dies.
  void serve(Sandbox& sandbox, const ToolLimits& limits);

 private:
  struct Pending {
    std::string id;
    ToolCall call;
    std::stop_source stop{};
  };

  void read_all();
  void take(std::string_view line);
  void send(const std::string& line);

  int input_;
  Sink send_;
  std::string instructions_;
  std::stop_source ending_;
  std::stop_callback<std::function<void()>> pass_on_;
  std::mutex sending_, mutex_;
  std::condition_variable_any has_call_;
  /// The first call is the one that is running.
  std::deque<Pending> calls_;
  std::jthread reader_;
};

}  // namespace sandboxctl::mcp
