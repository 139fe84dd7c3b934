#include "egress/socket_splice.h"

#include <fcntl.h>

#include <cerrno>

#include <sandboxctl/units.h>

namespace sandboxctl::server {
namespace {

constexpr std::size_t buffer_size = 256 * KiB;

}  // namespace

SocketSplice::SocketSplice(EventLoop& loop, UniqueFd first, UniqueFd second, EventLoop::Task on_end)
    : first_(std::move(first)),
      second_(std::move(second)),
      on_end_(std::move(on_end)),
      there_(*this, loop, first_.get(), second_.get()),
      back_(*this, loop, second_.get(), first_.get()) {}

void SocketSplice::end() {
  there_.close();
  back_.close();
  on_end_();
}

SocketSplice::Direction::Direction(SocketSplice& owner, EventLoop& loop, int from, int to)
    : owner_(owner),
      from_(from),
      to_(to),
      readable_(loop, Readiness::readable, [this] { move(); }),
      writable_(loop, Readiness::writable, [this] { move(); }) {
  readable_.start(from_);
}

void SocketSplice::Direction::close() {
  readable_.stop();
  writable_.stop();
}

void SocketSplice::Direction::move() {
  if (held_ == 0) {
    const auto taken = ::splice(from_, nullptr, pipe_.write.get(), nullptr, buffer_size, SPLICE_F_NONBLOCK);
    if (taken < 0 && errno == EAGAIN) return;
    if (taken <= 0) {
      owner_.end();
      return;
    }
    held_ = static_cast<std::size_t>(taken);
  }
  const auto given = ::splice(pipe_.read.get(), nullptr, to_, nullptr, held_, SPLICE_F_NONBLOCK);
  if (given < 0 && errno != EAGAIN) {
    // The reader has gone. What it last said is still on the other direction, which then sees the end.
    close();
    if (std::exchange(owner_.has_closed_direction_, true)) owner_.end();
    return;
  }
  if (given > 0) held_ -= static_cast<std::size_t>(given);
  readable_.start(held_ == 0 ? from_ : -1);
  writable_.start(held_ == 0 ? -1 : to_);
}

}  // namespace sandboxctl::server
