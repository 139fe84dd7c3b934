#pragma once

#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Joins a client to the gateway. Each direction ends by itself, and the splice when both have, or the
/// gateway has gone.
class SocketSplice {
 public:
  /// This is told that the client has sent all of its bytes. If it gives false, the gateway's socket is
  /// half-closed.
  using EndOfInput = std::function<bool(std::uint64_t bytes)>;

  SocketSplice(EventLoop& loop, UniqueFd client, UniqueFd gateway, EndOfInput on_end_of_input,
               EventLoop::Task on_end);

 private:
  /// Moves the bytes of one direction, without copying them out of the kernel.
  class Direction {
   public:
    Direction(EventLoop& loop, int from, int to, EventLoop::Task on_end);
    void close();

    bool is_closed = false, has_lost_reader = false;
    std::uint64_t moved = 0;

   private:
    void move();

    int from_, to_;
    EventLoop::Task on_end_;
    /// A direction has a pipe only while that holds bytes, since the kernel limits the pipes of each user.
    std::optional<Pipe> pipe_;
    std::size_t held_ = 0;
    Watch readable_, writable_;
  };

  void end_outward();
  void end_inward();
  void end();

  UniqueFd client_, gateway_;
  EndOfInput on_end_of_input_;
  EventLoop::Task on_end_;
  Direction outward_, inward_;
  Watch gateway_gone_;
};

}  // namespace sandboxctl::server
