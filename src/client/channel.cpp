#include "client/channel.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "base/deadline.h"
#include "base/socket.h"
#include "base/text.h"
#include "client/detach_keys.h"
#include "net/http_client.h"
#include "wire/output_buffer.h"
#include "wire/replies.h"
#include "wire/requests.h"
#include "wire/terminal_output.h"

namespace sandboxctl::client {
namespace {

using wire::FrameType;

bool take_event(int eventfd) {
  eventfd_t count = 0;
  return ::eventfd_read(eventfd, &count) == 0;
}

pollfd watch(int fd, int events = POLLIN) {
  return {.fd = fd, .events = static_cast<short>(events), .revents = 0};
}

}  // namespace

class Channel::Run {
 public:
  Run(Channel& channel, std::string request_frame, const CommandOptions& options)
      : channel_(channel),
        options_(options),
        outgoing_(std::move(request_frame)),
        input_(options.input),
        input_is_open_(!options.input.empty() || options.input_fd >= 0),
        out_(wire::OutputBuffer::halves(options.max_output)),
        err_(wire::OutputBuffer::halves(options.max_output)),
        silence_(channel.io_timeout_) {}

  Result finish() {
    const std::stop_callback wake{options_.stop, [this] { signal_eventfd(channel_.stopped_.get()); }};
    while (!result_) step();
    auto result = std::move(*result_);
    if (result.outcome == Outcome::detached && !has_lost_input_) deliver(Stream::out, modes_.leave());
    result.out = out_.slice(0);
    result.err = err_.slice(0);
    result.truncated = out_.dropped() + err_.dropped() > 0;
    result.out_gap = out_.gap();
    result.err_gap = err_.gap();
    // The next command cannot follow half a frame.
    if (!outgoing_.empty()) channel_.socket_.reset();
    return result;
  }

 private:
  [[nodiscard]] std::span<char> buffer() const { return {channel_.buffer_.get(), buffer_size}; }
  // One byte of the window is kept for a key that `detach_keys_` has held back.
  [[nodiscard]] std::size_t room() const {
    return std::min(wire::input_window - std::min(in_flight_ + 1, wire::input_window), buffer_size);
  }

  void step() {
    queue_given_input();
    // A failure to send shows when reading, after whatever the server had to say.
    if (!outgoing_.empty()) outgoing_.erase(0, send_some(channel_.socket_.get(), outgoing_).value_or(0));

    const bool wants_input = input_is_open_ && input_.empty() && room() > 0;
    std::array polled{watch(channel_.socket_.get(), outgoing_.empty() ? POLLIN : POLLIN | POLLOUT),
                      watch(wants_input ? options_.input_fd : -1), watch(channel_.stopped_.get()),
                      watch(options_.terminal ? options_.terminal->resized_fd() : -1)};
    const auto timeout = std::min(silence_.poll_timeout(), detach_keys_.poll_timeout());
    if (::poll(polled.data(), polled.size(), timeout) == 0 && silence_.passed()) {
      throw net::TransportError{"no answer for " + std::to_string(channel_.io_timeout_.count()) + " ms"};
    }
    const auto [socket, input, stopped, resized] = polled;
    if (input.revents != 0) read_input();
    if (const auto key = detach_keys_.take_overdue(); !key.empty()) queue(FrameType::input, key);
    // The event may be left over from the previous command.
    if (stopped.revents != 0 && take_event(stopped.fd) && options_.stop.stop_requested())
      queue(options_.detachable ? FrameType::detach : FrameType::cancel);
    if (resized.revents != 0 && take_event(resized.fd) && options_.terminal) {
      queue(FrameType::resize, wire::encode(options_.terminal->size()));
    }
    if ((socket.revents & ~POLLOUT) != 0) receive();
  }

  void queue(FrameType type, std::string_view payload = {}) {
    outgoing_.append(frame_header(type, payload.size())).append(payload);
    if (type == FrameType::input) in_flight_ += payload.size();
    if (type == FrameType::input_end || type == FrameType::detach) input_is_open_ = false;
  }

  void queue_given_input() {
    while (!input_.empty() && room() > 0) {
      const auto piece = input_.substr(0, room());
      queue(FrameType::input, piece);
      input_.remove_prefix(piece.size());
    }
    if (input_is_open_ && input_.empty() && options_.input_fd < 0 && !options_.detachable)
      queue(FrameType::input_end);
  }

  void read_input() {
    const auto bytes = read_some(options_.input_fd, buffer().first(room()));
    if (!options_.detachable)
      return queue(bytes ? FrameType::input : FrameType::input_end, bytes.value_or(""));
    has_lost_input_ = !bytes;
    queue(FrameType::input, detach_keys_.filter(bytes.value_or("")));
    if (has_lost_input_ || detach_keys_.were_typed()) queue(FrameType::detach);
  }

  void receive() {
    auto bytes = read_some(channel_.socket_.get(), buffer());
    if (!bytes) throw net::TransportError{"the connection closed"};
    while (const auto frame = channel_.decoder_.next(*bytes)) take(*frame);
    silence_ = Deadline{channel_.io_timeout_};
  }

  void take(const wire::Frame& frame) {
    switch (frame.type) {
      case FrameType::out:
      case FrameType::err:
        deliver(frame.type == FrameType::out ? Stream::out : Stream::err, frame.payload);
        break;
      case FrameType::input_taken:
        in_flight_ -= std::min(in_flight_, parse_integer<std::size_t>(frame.payload).value_or(0));
        break;
      case FrameType::result:
        result_ = wire::decode_exit_status(frame.payload);
        break;
      case FrameType::error: {
        const auto error = wire::decode_error(frame.payload);
        fail(error.code(), error.what(), error.hint());
      }
      default:  // a heartbeat, or something from a newer server
        break;
    }
  }

  void deliver(Stream stream, std::string_view bytes) {
    if (options_.detachable) modes_.feed(bytes);
    if (options_.on_output) {
      options_.on_output(stream, bytes);
    } else {
      (stream == Stream::out ? out_ : err_).append(bytes);
    }
  }

  Channel& channel_;
  const CommandOptions& options_;
  std::string outgoing_;
  std::string_view input_;
  bool input_is_open_;
  std::size_t in_flight_ = 0;
  wire::OutputBuffer out_, err_;
  Deadline silence_;
  DetachKeys detach_keys_;
  bool has_lost_input_ = false;
  wire::TerminalModes modes_;
  std::optional<Result> result_;
};

Channel::Channel(UniqueFd socket, std::chrono::milliseconds io_timeout)
    : socket_(std::move(socket)), io_timeout_(io_timeout) {
  set_nonblocking(socket_.get());
}

// Between commands the server sends nothing, so anything to read is its going away.
bool Channel::is_usable() const {
  auto socket = watch(socket_.get());
  return socket_ && ::poll(&socket, 1, 0) == 0;
}

Result Channel::run(std::string request_frame, const CommandOptions& options) {
  return Run{*this, std::move(request_frame), options}.finish();
}

}  // namespace sandboxctl::client
