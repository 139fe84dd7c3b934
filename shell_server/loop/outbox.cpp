#include "loop/outbox.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include <sandboxctl/units.h>

namespace sandboxctl::server {

Outbox::Outbox(EventLoop& loop, EventLoop::Task on_progress)
    : on_progress_(std::move(on_progress)), writable_(loop, Readiness::writable, [this] { flush(); }) {}

// The allocator would keep the memory that a burst of output took for as long as the sandbox runs.
Outbox::~Outbox() {
  close();
  if (has_held_much_) ::malloc_trim(0);
}

void Outbox::open(int fd) {
  fd_ = fd;
  if (held() > 0) writable_.start(fd_);
}

void Outbox::close() {
  writable_.stop();
  closed_ = true;
  std::string{}.swap(held_);
  sent_ = 0;
}

std::size_t Outbox::send(std::string_view first, std::string_view second) {
  // NOLINTBEGIN(cppcoreguidelines-pro-type-const-cast): iovec has no const form
  const std::array<iovec, 2> parts{iovec{const_cast<char*>(first.data()), first.size()},
                                   iovec{const_cast<char*>(second.data()), second.size()}};
  // NOLINTEND(cppcoreguidelines-pro-type-const-cast)
  const auto count = ::writev(fd_, parts.data(), parts.size());
  if (count < 0 && errno != EAGAIN && errno != EINTR) close();
  return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

void Outbox::write(std::string_view first, std::string_view second) {
  if (closed_) return;
  auto sent = fd_ >= 0 && held() == 0 ? send(first, second) : 0;
  if (closed_) return;
  held_.erase(0, std::exchange(sent_, 0));
  for (const auto part : {first, second}) {
    const auto skipped = std::min(sent, part.size());
    held_.append(part.substr(skipped));
    sent -= skipped;
  }
  has_held_much_ |= held() > 16 * KiB;
  if (held() > 0) writable_.start(fd_);
}

void Outbox::write_from(int pipe, std::size_t size) {
  if (!closed_ && fd_ >= 0 && held() == 0)
    size -= std::max<ssize_t>(::splice(pipe, nullptr, fd_, nullptr, size, SPLICE_F_NONBLOCK), 0);
  if (size == 0) return;
  const auto rest = read_buffer().first(size);
  // The agent can read its own output away. A short frame would let it write the header of the next.
  std::ranges::fill(rest.subspan(read_some(pipe, rest).value_or("").size()), '\0');
  write({rest.data(), rest.size()});
}

void Outbox::flush() {
  const auto sent = send(std::string_view{held_}.substr(sent_), {});
  sent_ += sent;
  if (held() == 0) {
    writable_.stop();
    std::string{}.swap(held_);
    sent_ = 0;
  }
  on_progress_();
}

}  // namespace sandboxctl::server
