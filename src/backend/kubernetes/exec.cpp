#include "backend/kubernetes/exec.h"

#include <poll.h>

#include <array>

#include "backend/kubernetes/pods.h"
#include "base/alarm.h"
#include "base/socket.h"
#include "base/text.h"
#include "net/pump.h"
#include "net/websocket.h"
#include "wire/output_buffer.h"

namespace sandboxctl::backend::kubernetes {
namespace {

namespace websocket = net::websocket;

constexpr char stdin_stream = 0, stdout_stream = 1, status_stream = 3;

// Version 5 only adds the closing of stdin, so 4 serves as well.
net::Response open_exec(Api& api, const std::string& pod, const std::vector<std::string>& argv,
                        const std::string& streams, const std::stop_token& stop) {
  net::Request request{.target = api.path("pods/" + pod + "/exec?container=" + container_in_pod + streams),
                       .stop = stop};
  for (const auto& word : argv) request.target += "&command=" + wire::percent_encode(word);
  websocket::ask_for(request, "v5.channel.k8s.io, v4.channel.k8s.io");
  auto response = api.call(std::move(request));
  if (!response.upgraded) fail_with(response);
  return response;
}

std::string as_stdin(std::string_view input) { return websocket::binary(stdin_stream + std::string{input}); }

int exit_code_in(std::string_view text) {
  const auto json = wire::parse_json(text, fault_code);
  Fields status{json, fault_code};
  if (status.text("status") == "Success") return 0;
  for (auto& cause : status.object("details").objects("causes")) {
    if (cause.text("reason") == "ExitCode") return parse_integer<int>(cause.text("message")).value_or(1);
  }
  fail(ErrorCode::engine_error, "the pod ran nothing: " + printable(status.text("message")), "try again");
}

class Exec {
 public:
  Exec(net::Response opened, const ExecRequest& request, std::string_view input)
      : socket_(std::move(opened.upgraded)), request_(request), input_(input) {
    take(opened.body);
  }

  ExecOutcome finish() {
    const auto stopped = make_eventfd();
    const std::stop_callback wake{request_.stop, [&] { signal_eventfd(stopped.get()); }};
    for (const Deadline deadline{request_.timeout}; !exit_code_ && !deadline.passed();) {
      send();
      const bool has_more = !outgoing_.empty() || !input_.empty();
      std::array polled{pollfd{socket_.get(), static_cast<short>(has_more ? POLLIN | POLLOUT : POLLIN), 0},
                        pollfd{stopped.get(), POLLIN, 0}};
      ::poll(polled.data(), polled.size(), deadline.poll_timeout());
      throw_if_cancelled(request_.stop);
      const auto bytes = read_some(socket_.get(), buffer_);
      if (!bytes) throw net::TransportError{"the connection closed"};
      take(*bytes);
    }
    return {exit_code_, output_.slice(0)};
  }

 private:
  void send() {
    if (outgoing_.empty() && !input_.empty()) {
      const auto piece = input_.substr(0, 128 * KiB);
      outgoing_ = as_stdin(piece);
      input_.remove_prefix(piece.size());
    }
    outgoing_.erase(0, send_some(socket_.get(), outgoing_).value_or(outgoing_.size()));
  }

  void take(std::string_view bytes) {
    for (const std::string_view message : decoder_.feed(bytes, outgoing_)) {
      if (message.size() < 2) continue;
      if (message.front() == status_stream) {
        exit_code_ = exit_code_in(message.substr(1));
      } else {
        output_.append(message.substr(1));
      }
    }
    if (!request_.success_marker.empty() && output_.slice(0).ends_with(request_.success_marker))
      exit_code_ = 0;
  }

  UniqueFd socket_;
  const ExecRequest& request_;
  std::string_view input_;
  std::string outgoing_;
  std::array<char, 16 * KiB> buffer_{};
  websocket::Decoder decoder_;
  wire::OutputBuffer output_ = wire::OutputBuffer::halves(16 * KiB);
  std::optional<int> exit_code_;
};

}  // namespace

ExecOutcome run_in_pod(Api& api, const std::string& pod, const ExecRequest& request,
                       std::string_view input) try {
  const auto streams = std::string{"&stdout=1&stderr=1"} + (input.empty() ? "" : "&stdin=1");
  return Exec{open_exec(api, pod, request.argv, streams, request.stop), request, input}.finish();
} catch (const net::TransportError& error) {
  fail(ErrorCode::engine_error, std::string{"an exec in the pod broke off: "} + error.what(), "try again");
}

UniqueFd open_stream_in_pod(Api& api, const std::string& pod, const std::vector<std::string>& argv) {
  auto opened = open_exec(api, pod, argv, "&stdin=1&stdout=1", {});
  auto unwrap = [decoder = websocket::Decoder{}](std::string_view framed, std::string& output,
                                                 std::string& replies) mutable {
    for (const auto& message : decoder.feed(framed, replies)) {
      if (message.starts_with(stdout_stream)) output.append(message, 1);
    }
    return !decoder.is_closed();
  };
  return net::unframe(std::move(opened.upgraded), {unwrap, as_stdin, websocket::ping()},
                      std::move(opened.body));
}

}  // namespace sandboxctl::backend::kubernetes
