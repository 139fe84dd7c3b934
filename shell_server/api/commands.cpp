// Commands whose whole result comes in one reply.
#include "api/routes.h"
#include "wire/result_encoder.h"

namespace sandboxctl::server {
namespace {

using wire::CommandKind;
using wire::ResultStyle;

class CollectedCommand : public Call, private JobListener {
 public:
  CollectedCommand(Services& services, const wire::CommandRequest& request, ResultStyle style,
                   Exchange& exchange)
      : exchange_(exchange),
        style_(style),
        out_(services.budget, wire::OutputBuffer::halves(request.max_output)),
        err_(services.budget, wire::OutputBuffer::halves(request.max_output)),
        job_(services.runner.start(request, *this)) {
    ++services.actions;
    job_->write_input(request.input);
    job_->close_input();
  }

  void on_drained() override {
    while (encoder_ && !exchange_.is_congested()) {
      const auto piece = encoder_->next();
      exchange_.send(piece);
      if (!piece.empty()) continue;
      encoder_.reset();
      exchange_.end_stream();
    }
  }

 private:
  void on_output(Stream stream, std::string_view bytes) override {
    (stream == Stream::out ? out_ : err_).append(bytes);
  }

  void on_end(const Result& exit_status) override {
    encoder_.emplace(exit_status, out_.buffer(), err_.buffer(), style_);
    exchange_.begin_stream(json_type);
    on_drained();
  }

  void on_failure(const Error& error) override { exchange_.reply_error(error); }

  Exchange& exchange_;
  ResultStyle style_;
  HeldOutput out_, err_;
  std::optional<wire::ResultEncoder> encoder_;
  JobHandle job_;
};

}  // namespace

std::vector<Endpoint> command_routes(Services& services) {
  const auto run = [&services](CommandKind kind) {
    return [&services, kind](Request& request, Exchange& exchange) {
      const auto command = decode_command(request.body, kind, wire::Delivery::collected);
      return std::make_unique<CollectedCommand>(services, command, ResultStyle::native, exchange);
    };
  };
  const auto run_for_microbots = [&services](Request& request, Exchange& exchange) {
    const auto command = wire::decode_microbots_command(request.body);
    return std::make_unique<CollectedCommand>(services, command, ResultStyle::microbots, exchange);
  };
  return {{"POST", "/v1/shell", run(CommandKind::shell)},
          {"POST", "/v1/exec", run(CommandKind::exec)},
          {"POST", "/", run_for_microbots}};
}

}  // namespace sandboxctl::server
