#include "client/client.h"

#include <csignal>

#include "base/text.h"

namespace sandboxctl::client {
namespace {

// Otherwise a missing socket would look to the caller like a missing file in the sandbox.
net::Dialer as_transport(const net::Dialer& dial) {
  return [dial] {
    try {
      return dial();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::engine_unreachable ||
          error.code() == ErrorCode::engine_permission_denied)
        throw;
      throw net::TransportError{error.what()};
    }
  };
}

std::vector<std::string> headers_for(const std::string& token) {
  if (token.empty()) return {};
  return {"Authorization: Bearer " + token};
}

}  // namespace

Client::Client(std::string sandbox_name, const net::Dialer& dial, const std::string& token,
               std::chrono::milliseconds io_timeout)
    : sandbox_name_(std::move(sandbox_name)),
      token_(token),
      io_timeout_(io_timeout),
      http_(as_transport(dial), headers_for(token)) {}

void Client::fail_if_lost() {
  const auto loss = explain_silence_ ? explain_silence_() : Loss{};
  was_lost_ = !loss.reason.empty();
  if (loss.reason.empty()) return;
  fail(ErrorCode::sandbox_dead, "the sandbox " + in_quotes(sandbox_name_) + " is lost: " + loss.reason,
       loss.is_out_of_memory ? "start another with more --memory" : "start another");
}

// Without this check, each later call would wait as long for a node that has gone.
void Client::begin_call() {
  if (was_lost_) fail_if_lost();
  for (const auto& hook : before_call_) hook();
}

void Client::fail_as_dead(const std::string& reason) {
  fail_if_lost();
  fail(ErrorCode::sandbox_dead, "the sandbox " + in_quotes(sandbox_name_) + " does not answer: " + reason,
       "see whether it runs with 'sandboxctl ls', and why not with 'sandboxctl logs " + sandbox_name_ + "'" +
           (hint_when_dead_.empty() ? "" : "; if it has ended, " + hint_when_dead_));
}

void Client::fail_with(const Error& error) const {
  const bool has_own_hint = error.code() == ErrorCode::sandbox_dead && !hint_when_dead_.empty();
  fail(error.code(), error.what(), has_own_hint ? hint_when_dead_ : error.hint());
}

net::Response Client::call(net::Request request, std::chrono::milliseconds extra_timeout) {
  begin_call();
  request.io_timeout = io_timeout_ + extra_timeout;
  try {
    auto response = http_.send(request);
    if (response.ok()) return response;
    fail_with(wire::decode_error(response.body));
  } catch (const net::TransportError& error) {
    fail_as_dead(error.what());
  }
}

void Client::dial_ahead() noexcept try {
  http_.dial_ahead();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): that call dials again
}

void Client::close_idle_connections() {
  http_.close_idle_connections();
  while (channels_.take()) continue;
}

wire::Health Client::health(const std::stop_token& stop) {
  return wire::decode_health(call({.target = "/v1/health", .stop = stop}).body);
}

std::unique_ptr<Channel> Client::take_channel(const std::stop_token& stop) {
  while (auto channel = channels_.take()) {
    if (channel->is_usable()) return channel;
  }
  auto response = call({.target = "/v1/channel", .upgrade = wire::channel_protocol, .stop = stop});
  if (!response.upgraded) fail(ErrorCode::protocol_error, "the server did not open a channel");
  return std::make_unique<Channel>(std::move(response.upgraded), io_timeout_);
}

Result Client::run(const wire::CommandRequest& request, const CommandOptions& options) {
  wire::validate(request);
  const auto type = request.kind == wire::CommandKind::shell ? wire::FrameType::shell : wire::FrameType::exec;
  // The first release's server ends a command with its channel.
  if (request.detachable && health(options.stop).revision == 0) {
    auto plain = std::pair{request, options};
    plain.first.detachable = plain.second.detachable = false;
    return run(plain.first, plain.second);
  }
  return run_frame(encode_frame(type, encode(request, wire::Delivery::streamed)), options);
}

Result Client::attach(std::uint64_t process, CommandOptions options) {
  require_revision("attach");
  options.detachable = true;
  const wire::AttachRequest request{process, options.terminal ? options.terminal->size() : TerminalSize{}};
  return run_frame(encode_frame(wire::FrameType::attach, encode(request)), options);
}

wire::Health Client::require_revision(const std::string& what) {
  auto now = health();
  if (now.revision > 0) return now;
  fail(ErrorCode::unsupported, in_quotes(sandbox_name_) + " was started by a release that has no " + what,
       "go on in a fork of it: sandboxctl fork " + sandbox_name_);
}

void Client::join_group(const wire::GroupSettings& settings, const std::stop_token& stop) {
  call({.method = "PUT", .target = "/v1/group", .body = encode(settings), .stop = stop});
}

wire::Activity Client::activity(const std::stop_token& stop) {
  return wire::decode_activity(call({.target = "/v1/activity", .stop = stop}).body);
}

Result Client::run_frame(std::string frame, const CommandOptions& options) {
  Result never_sent{.outcome = Outcome::cancelled, .exit_code = 128 + SIGINT};
  if (options.stop.stop_requested()) return never_sent;
  begin_call();
  std::unique_ptr<Channel> channel;
  try {
    channel = take_channel(options.stop);
  } catch (const Cancelled&) {
    return never_sent;
  }

  try {
    auto result = channel->run(std::move(frame), options);
    channels_.give_back(std::move(channel));
    return result;
  } catch (const net::TransportError& error) {
    fail_as_dead(error.what());
  } catch (const SandboxError& error) {
    fail_with(error);
  }
}

}  // namespace sandboxctl::client
