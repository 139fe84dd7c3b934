#pragma once

#include <string>
#include <string_view>

#include "loop/event_loop.h"

namespace sandboxctl::server {

/// Writes to a descriptor without blocking, and holds what does not fit yet. Once the reader has gone it
/// drops everything.
class Outbox {
 public:
  /// `on_progress` is called when some held bytes have been sent, but never from within write().
  Outbox(EventLoop& loop, EventLoop::Task on_progress);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox();

  /// Bytes written before this call are held. The caller still owns the descriptor.
  void open(int fd);
  void close();

  /// The two parts go in one system call, which saves joining a header to its payload.
  void write(std::string_view first, std::string_view second = {});
  /// Writes exactly `size` bytes, at most a read_buffer(), from a pipe that was seen to hold them. It copies
  /// only what does not fit yet.
  void write_from(int pipe, std::size_t size);

  [[nodiscard]] std::size_t held() const { return held_.size() - sent_; }
  [[nodiscard]] bool is_closed() const { return closed_; }

 private:
  std::size_t send(std::string_view first, std::string_view second);
  void flush();

  EventLoop::Task on_progress_;
  Watch writable_;
  int fd_ = -1;
  bool closed_ = false;
  bool has_held_much_ = false;
  std::string held_;
  std::size_t sent_ = 0;
};

}  // namespace sandboxctl::server
