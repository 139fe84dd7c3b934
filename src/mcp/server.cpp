#include "server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <utility>

#include <sandboxctl/error.h>

#include "branches.h"
#include "protocol.h"

namespace sandboxctl::mcp {
namespace {

constexpr std::size_t max_calls = 64;

// Calls `take` with each piece until the input ends or `stop` is asked.
void read_pieces(int input, const std::stop_token& stop, const Sink& take) {
  const int woken = ::eventfd(0, EFD_CLOEXEC);
  {
    const std::stop_callback wake{stop, [woken] { ::eventfd_write(woken, 1); }};
    std::array polled{pollfd{input, POLLIN, 0}, pollfd{woken, POLLIN, 0}};
    std::string buffer(64 * KiB, '\0');
    while (!stop.stop_requested()) {
      if (::poll(polled.data(), polled.size(), -1) < 0 || polled[0].revents == 0) continue;
      const auto count = ::read(input, buffer.data(), buffer.size());
      if (count == 0 || (count < 0 && errno != EAGAIN)) break;
      if (count > 0) take({buffer.data(), static_cast<std::size_t>(count)});
    }
  }
  ::close(woken);
}

}  // namespace

Server::Server(int input, Sink send, std::string instructions, const std::stop_token& stop)
    : input_(input),
      send_(std::move(send)),
      instructions_(std::move(instructions)),
      pass_on_(stop, [this] { ending_.request_stop(); }),
      reader_([this] { read_all(); }) {}

Server::~Server() { ending_.request_stop(); }

void Server::read_all() {
  std::string line;
  read_pieces(input_, ended(), [&](std::string_view bytes) {
    while (true) {
      const auto end = bytes.find('\n');
      if (line.size() <= longest_message) line += bytes.substr(0, end);
      if (end == std::string_view::npos) return;
      take(std::exchange(line, {}));
      bytes.remove_prefix(end + 1);
    }
  });
  ending_.request_stop();
}

void Server::take(std::string_view line) {
  auto incoming =
      line.size() > longest_message ? Incoming{.reply = too_long_line()} : read_message(line, instructions_);
  {
    const std::scoped_lock lock{mutex_};
    for (auto& pending : calls_) {
      if (incoming.cancels && pending.id == incoming.id) pending.stop.request_stop();
    }
    if (incoming.call && calls_.size() >= max_calls) {
      incoming.reply =
          tool_reply_line(incoming.id, {"Too many calls are waiting. Wait for their replies.", true});
    } else if (incoming.call) {
      calls_.push_back({incoming.id, std::move(*incoming.call)});
      has_call_.notify_one();
    }
  }
  if (!incoming.reply.empty()) send(incoming.reply);
}

void Server::send(const std::string& line) {
  const std::scoped_lock lock{sending_};
  try {
    send_(line + "\n");
  } catch (const std::exception&) {
    ending_.request_stop();
  }
}

void Server::serve(Sandbox& sandbox, const ToolLimits& limits) {
  Branches branches{sandbox};
  std::unique_lock lock{mutex_};
  for (; has_call_.wait(lock, ended(), [this] { return !calls_.empty(); }); calls_.pop_front()) {
    auto& pending = calls_.front();
    lock.unlock();
    try {
      const std::stop_callback pass_on{ended(), [&] { pending.stop.request_stop(); }};
      // A call that was cancelled gets no reply.
      const auto stop = pending.stop.get_token();
      const auto reply =
          stop.stop_requested() ? ToolReply{} : call_tool(branches, pending.call, limits, stop);
      if (!stop.stop_requested()) send(tool_reply_line(pending.id, reply));
    } catch (const Error& error) {
      send(tool_reply_line(pending.id, {error.what(), true}));
      throw;
    }
    lock.lock();
  }
}

}  // namespace sandboxctl::mcp
