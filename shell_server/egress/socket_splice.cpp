#include "egress/socket_splice.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <cerrno>

#include <sandboxctl/units.h>

namespace sandboxctl::server {
namespace {

constexpr std::size_t buffer_size = 512 * KiB;

std::optional<Pipe>& spare_pipe() {
  static std::optional<Pipe> pipe;
  return pipe;
}

Pipe take_pipe() {
  if (auto spare = std::exchange(spare_pipe(), std::nullopt)) return std::move(*spare);
  auto made = make_pipe();
  ::fcntl(made.write.get(), F_SETPIPE_SZ, buffer_size);
  return made;
}

}  // namespace

SocketSplice::SocketSplice(EventLoop& loop, UniqueFd client, UniqueFd gateway, EndOfInput on_end_of_input,
                           EventLoop::Task on_end)
    : client_(std::move(client)),
      gateway_(std::move(gateway)),
      on_end_of_input_(std::move(on_end_of_input)),
      on_end_(std::move(on_end)),
      outward_(loop, client_.get(), gateway_.get(), [this] { end_outward(); }),
      inward_(loop, gateway_.get(), client_.get(), [this] { end_inward(); }),
      gateway_gone_(loop, Readiness::gone, [this] { end(); }) {}

// If the gateway has stopped reading, what it last said is still on its way in.
void SocketSplice::end_outward() {
  if (!outward_.has_lost_reader && !on_end_of_input_(outward_.moved)) ::shutdown(gateway_.get(), SHUT_WR);
  if (inward_.is_closed) end();
}

void SocketSplice::end_inward() {
  ::shutdown(client_.get(), SHUT_WR);
  if (outward_.is_closed || inward_.has_lost_reader) return end();
  gateway_gone_.start(gateway_.get());
}

void SocketSplice::end() {
  outward_.close();
  inward_.close();
  gateway_gone_.stop();
  on_end_();
}

SocketSplice::Direction::Direction(EventLoop& loop, int from, int to, EventLoop::Task on_end)
    : from_(from),
      to_(to),
      on_end_(std::move(on_end)),
      readable_(loop, Readiness::readable, [this] { move(); }),
      writable_(loop, Readiness::writable, [this] { move(); }) {
  readable_.start(from_);
}

void SocketSplice::Direction::close() {
  is_closed = true;
  readable_.stop();
  writable_.stop();
}

void SocketSplice::Direction::move() {
  const auto& pipe = pipe_ ? *pipe_ : pipe_.emplace(take_pipe());
  bool has_ended = false;
  if (held_ == 0) {
    const auto taken = ::splice(from_, nullptr, pipe.write.get(), nullptr, buffer_size, SPLICE_F_NONBLOCK);
    has_ended = taken == 0 || (taken < 0 && errno != EAGAIN);
    held_ = static_cast<std::size_t>(std::max<ssize_t>(taken, 0));
  }
  if (held_ > 0) {
    const auto given = ::splice(pipe.read.get(), nullptr, to_, nullptr, held_, SPLICE_F_NONBLOCK);
    has_ended = has_lost_reader = given < 0 && errno != EAGAIN;
    const auto count = static_cast<std::size_t>(std::max<ssize_t>(given, 0));
    held_ -= count;
    moved += count;
  }
  if (held_ == 0) spare_pipe() = std::exchange(pipe_, std::nullopt);
  if (has_ended) {
    close();
    return on_end_();
  }
  readable_.start(held_ == 0 ? from_ : -1);
  writable_.start(held_ == 0 ? -1 : to_);
}

}  // namespace sandboxctl::server
