// Commands that stream in both directions, as the frames of wire/frames.h.
#include <utility>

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
      : loop_(services.loop),
        runner_(services.runner),
        processes_(services.processes),
        limits_(services.limits),
        actions_(services.actions),
        exchange_(exchange),
        heartbeat_(services.loop, [this] { beat(); }) {
    exchange_.upgrade(wire::channel_protocol);
  }

  ~Channel() override {
    if (attached_) attached_->detach(*this);
  }

  void on_body(std::string_view bytes) override {
    while (const auto frame = decoder_.next(bytes)) {
      if (frame->type == FrameType::shell || frame->type == FrameType::exec ||
          frame->type == FrameType::attach) {
        start(*frame);
      } else if (job().is_running()) {
        steer(*frame);
      }
    }
  }

  void on_drained() override {
    if (job().is_running()) job()->pause_output(false);
  }

 private:
  [[nodiscard]] const JobHandle& job() const { return attached_ ? attached_->job : job_; }

  void start(const wire::Frame& frame) {
    if (job().is_running()) fail(ErrorCode::protocol_error, "a channel runs one command at a time");
    try {
      busy_ = limits_.busy();
      heartbeat_.start(wire::heartbeat_interval);
      if (frame.type == FrameType::attach) return attach(wire::decode_attach(frame.payload));
      const auto kind = frame.type == FrameType::shell ? wire::CommandKind::shell : wire::CommandKind::exec;
      const auto request = decode_command(frame.payload, kind, wire::Delivery::streamed);
      if (request.detachable) {
        attached_ = processes_.start(request);
        attached_->attach(*this);
      } else {
        job_ = runner_.start(request, *this);
      }
      ++actions_;
      runs_after_limit_ = request.after_limit;
    } catch (const std::exception&) {
      on_failure(current_error());
    }
  }

  void attach(const wire::AttachRequest& request) {
    runner_.require_unpaused();
    const auto process = processes_.find(std::to_string(request.id));
    if (!process->info.has_terminal) {
      fail(ErrorCode::invalid_argument, "the process " + std::to_string(request.id) + " has no terminal",
           "read its output instead");
    }
    attached_ = process;
    process->attach(*this);
    process->redraw(request.size);
  }

  void steer(const wire::Frame& frame) {
    switch (frame.type) {
      case FrameType::input:
        if (job()->held_input() + frame.payload.size() > wire::input_window) {
          fail(ErrorCode::protocol_error, "stdin was sent beyond the window");
        }
        ++actions_;
        job()->write_input(frame.payload);
        break;
      case FrameType::input_end:
        job()->close_input();
        break;
      case FrameType::resize:
        resize(wire::decode_terminal_size(frame.payload));
        break;
      case FrameType::detach:
        if (attached_) on_end({.outcome = Outcome::detached});
        break;
      case FrameType::cancel:
        job()->cancel();
        break;
      default:
        fail(ErrorCode::protocol_error, "a frame has an unknown type");
    }
  }

  void resize(TerminalSize size) const { attached_ ? attached_->resize(size) : job_->resize(size); }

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
    if (exchange_.is_congested() && job().is_running()) job()->pause_output(true);
  }

  std::size_t take_output(Stream stream, int pipe) override {
    const auto size = std::min(unread_bytes(pipe), read_buffer().size());
    if (size == 0) return 0;
    exchange_.send(frame_header(stream == Stream::out ? FrameType::out : FrameType::err, size));
    exchange_.send_from(pipe, size);
    if (exchange_.is_congested()) job()->pause_output(true);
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
    if (attached_) let_go();
    send(type, payload);
  }

  // A process whose end a client has seen need not be listed.
  void let_go() {
    attached_->detach(*this);
    if (attached_->info.result) processes_.forget(attached_->info.id);
    loop_.retire(std::exchange(attached_, nullptr));
  }

  EventLoop& loop_;
  Runner& runner_;
  BackgroundProcesses& processes_;
  TimeLimits& limits_;
  std::uint64_t& actions_;
  std::shared_ptr<void> busy_;
  bool runs_after_limit_ = false;
  Exchange& exchange_;
  Timer heartbeat_;
  wire::FrameDecoder decoder_;
  JobHandle job_;
  ProcessPointer attached_;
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
