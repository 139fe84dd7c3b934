#include "async/stream.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "net/http_client.h"

namespace sandboxctl::async {
namespace {

// Large reads are quicker. But a stream holds its buffer while its reader is slow, so only a few get a large
// one.
constexpr std::size_t large_read = 256 * KiB, small_read = 16 * KiB, max_large_buffers = 16;
constexpr unsigned max_reads_in_a_row = 16;

struct SharedMemory {
  std::size_t large_buffers = 0;
  /// The stream that next encrypts takes this, so that its memory is not freed and mapped again for each
  /// piece.
  std::string spare_output;
};

SharedMemory& shared_memory() {
  thread_local SharedMemory memory;
  return memory;
}

[[noreturn]] void fail_as_broken() { throw net::TransportError{std::generic_category().message(errno)}; }

}  // namespace

class Stream::Buffer {
 public:
  explicit Buffer(std::size_t kept)
      : is_large_(shared_memory().large_buffers < max_large_buffers),
        size_(kept + (is_large_ ? large_read : small_read)),
        bytes_(std::make_unique_for_overwrite<char[]>(size_)) {  // NOLINT(*-avoid-c-arrays)
    if (is_large_) ++shared_memory().large_buffers;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (is_large_) --shared_memory().large_buffers;
  }

  [[nodiscard]] std::span<char> span() const { return {bytes_.get(), size_}; }

 private:
  bool is_large_;
  std::size_t size_;
  std::unique_ptr<char[]> bytes_;  // NOLINT(*-avoid-c-arrays): a vector would touch every page
};

Stream::Stream(UniqueFd socket) : socket_(std::move(socket)) {}

Stream::~Stream() = default;

std::optional<std::size_t> Stream::receive(std::span<char> room) {
  if (const auto count = early_input_.copy(room.data(), room.size())) {
    std::string{early_input_, count}.swap(early_input_);
    return count;
  }
  if (received_ >= input_size_) return 0;
  const auto count = TEMP_FAILURE_RETRY(::recv(socket_.fd(), room.data(), room.size(), 0));
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  if (count < 0) fail_as_broken();
  received_ += static_cast<std::uint64_t>(count);
  return static_cast<std::size_t>(count);
}

Task<bool> Stream::fill() {
  // A peer that never pauses must not keep the loop to itself.
  if (++reads_in_a_row_ % max_reads_in_a_row == 0) co_await yield();
  for (const auto kept = unread_.size();; reads_in_a_row_ = 0) {
    auto outgrown = buffer_ && buffer_->span().size() < kept + KiB ? std::move(buffer_) : nullptr;
    if (!buffer_) buffer_ = std::make_unique<Buffer>(kept);
    const auto all = buffer_->span();
    if (kept > 0) std::memmove(all.data(), unread_.data(), kept);
    unread_ = {all.data(), kept};
    outgrown.reset();
    if (const auto count =
            encryption_ ? encryption_->decrypt(all.subspan(kept)) : receive(all.subspan(kept))) {
      unread_ = {all.data(), kept + *count};
      co_return *count > 0;
    }
    if (kept == 0) buffer_.reset();
    co_await socket_.readable();
  }
}

void Stream::release_buffer() {
  if (unread_.empty()) buffer_.reset();
}

Task<std::string_view> Stream::read() {
  if (unread_.empty()) co_await fill();
  co_return std::exchange(unread_, {});
}

std::size_t Stream::send(std::span<std::string_view> parts) const {
  std::array<iovec, 3> pieces{};
  // NOLINTNEXTLINE(*-const-cast): iovec serves both reading and writing
  std::ranges::transform(parts, pieces.begin(),
                         [](auto part) { return iovec{const_cast<char*>(part.data()), part.size()}; });
  msghdr message{};
  message.msg_iov = pieces.data();
  message.msg_iovlen = parts.size();
  const auto count = TEMP_FAILURE_RETRY(::sendmsg(socket_.fd(), &message, MSG_NOSIGNAL));
  if (count < 0 && errno != EAGAIN) fail_as_broken();
  const auto sent = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  for (auto left = sent; auto& part : parts) {
    const auto taken = std::min(left, part.size());
    part.remove_prefix(taken);
    left -= taken;
  }
  return sent;
}

void Stream::queue(std::string_view bytes) {
  if (output_.empty()) output_.swap(shared_memory().spare_output);
  output_ += bytes;
}

Task<> Stream::flush() {
  while (output_sent_ < output_.size()) {
    auto rest = std::string_view{output_}.substr(output_sent_);
    output_sent_ += send({&rest, 1});
    if (rest.empty()) break;
    // A stream that waits must not hold the large shared buffer for a few bytes.
    if (output_.capacity() > 4 * (output_.size() + small_read)) output_.shrink_to_fit();
    co_await socket_.writable();
  }
  output_sent_ = 0;
  auto sent = std::exchange(output_, {});
  sent.clear();
  if (auto& spare = shared_memory().spare_output;
      sent.capacity() > spare.capacity() && sent.capacity() <= 4 * large_read)
    spare = std::move(sent);
}

Task<> Stream::write(std::string_view first, std::string_view second, std::string_view third) {
  std::array parts{first, second, third};
  if (!encryption_) {
    for (auto left = first.size() + second.size() + third.size(); left > 0;) {
      left -= send(parts);
      if (left > 0) co_await socket_.writable();
    }
    co_return;
  }
  for (const auto part : parts) {
    for (std::size_t at = 0; at < part.size(); at += large_read) {
      if (at > 0) co_await flush();
      encryption_->encrypt(part.substr(at, large_read));
    }
  }
  co_await flush();
}

Task<> Stream::finish() {
  if (encryption_) encryption_->close();
  co_await flush();
  ::shutdown(socket_.fd(), SHUT_WR);
}

void Stream::end_input_after(std::uint64_t count) {
  input_size_ = count;
  socket_.interrupt();
}

bool Stream::is_quiet() const {
  pollfd polled{socket_.fd(), POLLIN, 0};
  return unread_.empty() && ::poll(&polled, 1, 0) == 0;
}

void Stream::encrypt_with(std::unique_ptr<Encryption> encryption) {
  early_input_ = std::exchange(unread_, {});
  buffer_.reset();
  encryption_ = std::move(encryption);
}

Task<> copy_stream(Stream& from, Stream& to, const std::function<void()>& on_bytes) {
  while (true) {
    const auto piece = co_await from.read();
    if (piece.empty()) break;
    on_bytes();
    co_await to.write(piece);
  }
  co_await to.finish();
}

}  // namespace sandboxctl::async
