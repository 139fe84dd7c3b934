// Commands that stream in both directions, as the frames of wire/frames.h.
#include "api/routes.h"
#include "base/error.h"
#include "wire/frames.h"
#include "wire/replies.h"

namespace sandboxctl::server {
namespace {

using wire::FrameType;

class Channel : public Call, private JobListener {
 public:
  Channel(Services& services, Exchange& exchange)
      : runner_(services.runner),
        limits_(services.limits),
        actions_(services.actions),
        exchange_(exchange),
        heartbeat_(services.loop, [this] { beat(); }) {
    exchange_.upgrade(wire::channel_protocol);
  }

  void on_body(std::string_view bytes) override {
    while (const auto frame = decoder_.next(bytes)) {
      if (frame->type == FrameType::shell || frame->type == FrameType::exec) {
        start(*frame);
      } else if (job_.is_running()) {
        steer(*frame);
      }
    }
  }

  void on_drained() override {
    if (job_.is_running()) job_->pause_output(false);
  }

 private:
  void start(const wire::Frame& frame) {
    if (job_.is_running()) fail(ErrorCode::protocol_error, "a channel runs one command at a time");
    try {
      const auto kind = frame.type == FrameType::shell ? wire::CommandKind::shell : wire::CommandKind::exec;
      const auto request = decode_command(frame.payload, kind, wire::Delivery::streamed);
      job_ = runner_.start(request, *this);
      ++actions_;
      runs_after_limit_ = request.after_limit;
      busy_ = limits_.busy();
      heartbeat_.start(wire::heartbeat_interval);
    } catch (const std::exception&) {
      on_failure(current_error());
    }
  }

  void steer(const wire::Frame& frame) {
    switch (frame.type) {
      case FrameType::input:
        if (job_->held_input() + frame.payload.size() > wire::input_window) {
          fail(ErrorCode::protocol_error, "stdin was sent beyond the window");
        }
        ++actions_;
        job_->write_input(frame.payload);
        break;
      case FrameType::input_end:
        job_->close_input();
        break;
      case FrameType::resize:
        job_->resize(wire::decode_terminal_size(frame.payload));
        break;
      case FrameType::cancel:
        job_->cancel();
        break;
      default:
        fail(ErrorCode::protocol_error, "a frame has an unknown type");
    }
  }

  void send(FrameType type, std::string_view payload = {}) {
    exchange_.send(frame_header(type, payload.size()), payload);
  }

  // Lets the client tell a quiet command from a frozen sandbox.
  void beat() {
    if (!exchange_.is_congested()) send(FrameType::heartbeat);
    heartbeat_.start(wire::heartbeat_interval);
  }

  void on_output(Stream stream, std::string_view bytes) override {
    send(stream == Stream::out ? FrameType::out : FrameType::err, bytes);
    if (exchange_.is_congested()) job_->pause_output(true);
  }

  std::size_t take_output(Stream stream, int pipe) override {
    const auto size = std::min(unread_bytes(pipe), read_buffer().size());
    if (size == 0) return 0;
    exchange_.send(frame_header(stream == Stream::out ? FrameType::out : FrameType::err, size));
    exchange_.send_from(pipe, size);
    if (exchange_.is_congested()) job_->pause_output(true);
    return size;
  }

  void on_input_taken(std::size_t bytes) override { send(FrameType::input_taken, std::to_string(bytes)); }

  void on_end(const Result& exit_status) override {
    try {
      if (!runs_after_limit_) limits_.require_time_left();
      finish(FrameType::result, wire::encode_exit_status(exit_status));
    } catch (const Error& error) {
      on_failure(error);
    }
  }

  void on_failure(const Error& error) override { finish(FrameType::error, wire::encode(error)); }

  void finish(FrameType type, std::string_view payload) {
    heartbeat_.stop();
    busy_.reset();
    send(type, payload);
  }

  Runner& runner_;
  TimeLimits& limits_;
  std::uint64_t& actions_;
  std::shared_ptr<void> busy_;
  bool runs_after_limit_ = false;
  Exchange& exchange_;
  Timer heartbeat_;
  wire::FrameDecoder decoder_;
  JobHandle job_;
};

}  // namespace

std::vector<Endpoint> channel_routes(Services& services) {
  const auto open = [&services](Request& request, Exchange& exchange) {
    require_upgrade(request, wire::channel_protocol);
    services.limits.require_handed_out();
    return std::make_unique<Channel>(services, exchange);
  };
  return {{"GET", "/v1/channel", open}};
}

}  // namespace sandboxctl::server
