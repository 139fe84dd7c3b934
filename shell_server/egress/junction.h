#pragma once

#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Joins two sockets, until either has closed and all that it sent has been passed on.
class Junction {
 public:
  Junction(EventLoop& loop, UniqueFd first, UniqueFd second, EventLoop::Task on_end);

 private:
  /// One direction. The bytes stay in the kernel.
  class Lane {
   public:
    Lane(Junction& owner, EventLoop& loop, int from, int to);
    void close();

   private:
    void move();

    Junction& owner_;
    int from_, to_;
    Pipe pipe_ = make_pipe();
    std::size_t held_ = 0;
    Watch readable_, writable_;
  };

  void end();

  UniqueFd first_, second_;
  EventLoop::Task on_end_;
  bool has_closed_lane_ = false;
  Lane there_, back_;
};

}  // namespace sandboxctl::server
