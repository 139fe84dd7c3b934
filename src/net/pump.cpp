#include "net/pump.h"

#include <poll.h>

#include <array>
#include <thread>
#include <vector>

#include <sandboxctl/units.h>

#include "base/socket.h"
#include "base/uninherited_fd.h"

namespace sandboxctl::net {
namespace {

// Load balancers drop a connection after a minute of silence.
constexpr int longest_silence_ms = 30'000;

struct Side {
  UninheritedFd socket;
  /// What waits to be sent to this side. The other side is not read until it has gone.
  std::string outgoing{};
  bool has_ended = false;

  [[nodiscard]] pollfd interest(const Side& other) const {
    const auto events =
        (other.outgoing.empty() && !has_ended ? POLLIN : 0) | (outgoing.empty() ? 0 : POLLOUT);
    return {.fd = events != 0 ? socket.get() : -1, .events = static_cast<short>(events), .revents = 0};
  }

  std::string_view receive(const Side& other, std::span<char> buffer) {
    if (!other.outgoing.empty()) return {};
    const auto bytes = read_some(socket.get(), buffer);
    has_ended |= !bytes;
    return bytes.value_or("");
  }

  // Once this side takes no more, the rest is dropped: it may still have a reply to give.
  void flush() {
    if (!outgoing.empty()) outgoing.erase(0, send_some(socket.get(), outgoing).value_or(outgoing.size()));
  }
};

void pump(Side engine, Side local, const Framing& framing, std::string_view early) {
  std::vector<char> buffer(128 * KiB);
  engine.has_ended = !framing.unwrap(early, local.outgoing, engine.outgoing);
  while (!local.has_ended && (!engine.has_ended || !local.outgoing.empty())) {
    std::array polled{engine.interest(local), local.interest(engine)};
    const int timeout = framing.keepalive.empty() ? -1 : longest_silence_ms;
    if (::poll(polled.data(), polled.size(), timeout) == 0) engine.outgoing += framing.keepalive;
    if (const auto input = polled[1].revents != 0 ? local.receive(engine, buffer) : ""; !input.empty())
      engine.outgoing += framing.wrap(input);
    const auto framed = polled[0].revents != 0 ? engine.receive(local, buffer) : "";
    engine.has_ended |= !framing.unwrap(framed, local.outgoing, engine.outgoing);
    engine.flush();
    local.flush();
  }
}

}  // namespace

UniqueFd unframe(UniqueFd connection, Framing framing, std::string early) {
  auto ends = make_socket_pair();
  set_nonblocking(connection.get());
  set_nonblocking(ends.second.get());
  std::thread{[engine = UninheritedFd{std::move(connection)}, local = UninheritedFd{std::move(ends.second)},
               framing = std::move(framing), early = std::move(early)]() mutable {
    try {
      pump({std::move(engine)}, {std::move(local)}, framing, early);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the user of the socket sees it close
    }
  }}.detach();
  return std::move(ends.first);
}

}  // namespace sandboxctl::net
