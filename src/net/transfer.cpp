#include "net/transfer.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/alarm.h"
#include "base/error.h"
#include "base/socket.h"
#include "base/text.h"

namespace sandboxctl::net {
namespace {

std::string head_of(const Request& request, std::vector<std::string> lines) {
  lines.insert(lines.end(), request.headers.begin(), request.headers.end());
  if (std::ranges::none_of(lines, [](const std::string& line) { return line.starts_with("Host: "); }))
    lines.emplace_back("Host: 127.0.0.1");
  lines.push_back("Content-Type: " + request.content_type);
  if (!request.upgrade.empty())
    lines.insert(lines.end(), {"Connection: Upgrade", "Upgrade: " + request.upgrade});
  if (request.source) {
    lines.emplace_back("Transfer-Encoding: chunked");
  } else if (request.method == "POST" || request.method == "PUT" || !request.body.empty()) {
    lines.push_back("Content-Length: " + std::to_string(request.body.size()));
  }

  const auto has_control = [](std::string_view text) {
    return std::ranges::any_of(text, [](unsigned char byte) { return byte < ' '; });
  };
  if (contains(request.target, " ") || has_control(request.target) || std::ranges::any_of(lines, has_control))
    throw TransportError{"the request's target or a header holds a character that HTTP forbids"};
  return request.method + " " + request.target + " HTTP/1.1\r\n" + join(lines, "\r\n") + "\r\n\r\n";
}

}  // namespace

Transfer::Transfer(int socket, const Request& request, const std::vector<std::string>& headers)
    : socket_(socket),
      request_(request),
      buffer_size_(request.sink || request.source ? 256 * KiB : 16 * KiB),
      buffer_(std::make_unique_for_overwrite<char[]>(buffer_size_)),  // NOLINT(*-avoid-c-arrays)
      outgoing_(head_of(request, headers)),
      unsent_body_(request.body),
      source_is_open_(request.source != nullptr),
      silence_(request.io_timeout) {
  // Or the peer would wake twice.
  if (unsent_body_.size() <= buffer_size_) outgoing_ += std::exchange(unsent_body_, {});
  unsent_ = outgoing_;
}

bool Transfer::has_more_to_send() const {
  return !unsent_.empty() || !unsent_body_.empty() || source_is_open_;
}

bool Transfer::leaves_connection_usable() const {
  return reader_.leaves_connection_usable() && !has_more_to_send() && !peer_has_closed_;
}

void Transfer::take_from_source() {
  const auto size = request_.source(buffer());
  std::array<char, 16> digits{};
  outgoing_.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), size, 16).ptr);
  unsent_ = outgoing_.append("\r\n").append(buffer_.get(), size).append("\r\n");
  source_is_open_ = size > 0;
  silence_ = Deadline{request_.io_timeout};
}

// A peer that has stopped reading may still have sent its refusal.
void Transfer::send() {
  if (unsent_.empty()) unsent_ = std::exchange(unsent_body_, {});
  if (unsent_.empty()) take_from_source();
  const auto sent = send_some(socket_, unsent_);
  peer_reads_ = sent.has_value();
  unsent_.remove_prefix(sent.value_or(0));
  if (sent > 0) silence_ = Deadline{request_.io_timeout};
}

void Transfer::receive() {
  const auto bytes = read_some(socket_, buffer());
  peer_has_closed_ = !bytes;
  if (bytes) {
    reader_.feed(*bytes);
  } else {
    reader_.finish();
  }
  silence_ = Deadline{request_.io_timeout};
}

Response Transfer::perform() {
  const auto stopped = request_.stop.stop_possible() ? make_eventfd() : UniqueFd{};
  const std::stop_callback wake{request_.stop, [&] { signal_eventfd(stopped.get()); }};
  while (!reader_.is_done() && !(request_.has_enough && request_.has_enough())) {
    throw_if_cancelled(request_.stop);
    const auto limit = request_.give_up_at.value_or(silence_);
    if (limit.passed() && request_.give_up_at) break;
    if (limit.passed())
      throw TransportError{"no answer for " + std::to_string(request_.io_timeout.count()) + " ms"};

    const bool sends = has_more_to_send() && peer_reads_ && response_.status < 300;
    std::array polled{pollfd{socket_, static_cast<short>(sends ? POLLIN | POLLOUT : POLLIN), 0},
                      pollfd{stopped.get(), POLLIN, 0}};
    ::poll(polled.data(), polled.size(), limit.poll_timeout());
    if ((polled[0].revents & ~POLLOUT) != 0) {
      receive();
    } else if (polled[0].revents != 0) {
      send();
    }
  }
  if (response_.status == 101) response_.body = reader_.surplus();
  return std::move(response_);
}

}  // namespace sandboxctl::net
