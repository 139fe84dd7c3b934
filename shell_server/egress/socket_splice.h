#pragma once

#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Joins two sockets, until either has closed and all that it sent has been passed on.
class SocketSplice {
 public:
  SocketSplice(EventLoop& loop, UniqueFd first, UniqueFd second, EventLoop::Task on_end);

 private:
  /// Moves the bytes of one direction, without copying them out of the kernel.
  class Direction {
   public:
    Direction(SocketSplice& owner, EventLoop& loop, int from, int to);
    void close();

   private:
    void move();

    SocketSplice& owner_;
    int from_, to_;
    Pipe pipe_ = make_pipe();
    std::size_t held_ = 0;
    Watch readable_, writable_;
  };

  void end();

  UniqueFd first_, second_;
  EventLoop::Task on_end_;
  bool has_closed_direction_ = false;
  Direction there_, back_;
};

}  // namespace sandboxctl::server
