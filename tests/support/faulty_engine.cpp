#include "support/faulty_engine.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <utility>

#include "base/environment.h"
#include "base/socket.h"
#include "base/text.h"

namespace sandboxctl::test {
namespace {

// The tunnel's requests pass through too, but their paths have no API version.
bool starts_engine_call(std::string_view bytes) {
  const auto path = bytes.substr(std::min(bytes.find(' '), bytes.size()));
  return bytes.find(' ') <= 6 &&
         (path.starts_with(" /v1.") || path.starts_with(" /v4.") || path.starts_with(" /_ping"));
}

}  // namespace

std::string real_engine_socket() {
  return variable("DOCKER_HOST").value_or("unix:///var/run/docker.sock").substr(7);
}

FaultyEngine::FaultyEngine(const std::filesystem::path& socket, Script script)
    : url_("unix://" + socket.string()),
      script_(std::move(script)),
      listener_(listen_unix(socket)),
      acceptor_([this] { accept_all(); }) {}

FaultyEngine::~FaultyEngine() { signal_eventfd(ending_.get()); }

std::string FaultyEngine::reply(int status, const std::string& body, const std::string& headers) {
  return "HTTP/1.1 " + std::to_string(status) + " X\r\n" + headers +
         "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

std::vector<std::string> FaultyEngine::calls() {
  const std::scoped_lock lock{mutex_};
  return calls_;
}

void FaultyEngine::accept_all() {
  std::array polled{pollfd{listener_.get(), POLLIN, 0}, pollfd{ending_.get(), POLLIN, 0}};
  while (::poll(polled.data(), polled.size(), -1) > 0 && polled[1].revents == 0) {
    connections_.emplace_back(
        [this, client = UniqueFd{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}] {
          try {
            serve(client.get());
          } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): one side hung up
          }
        });
  }
}

FaultyEngine::Action FaultyEngine::decide(std::string& bytes) {
  std::unique_lock lock{mutex_};
  const auto number = calls_.size();
  calls_.push_back(bytes.substr(0, bytes.find(" HTTP/")));
  lock.unlock();
  return script_(number, bytes);
}

// The engine may answer, and stop reading, in the middle of an upload. So what it says goes first, and a
// write to it never blocks.
void FaultyEngine::serve(int client) {
  const auto engine = connect_unix(real_engine_socket());
  std::array<char, 65536> buffer{};
  std::string unsent;
  Action action;
  while (true) {
    std::array polled{pollfd{ending_.get(), POLLIN, 0}, pollfd{engine.get(), POLLIN, 0},
                      unsent.empty() ? pollfd{client, POLLIN, 0} : pollfd{engine.get(), POLLOUT, 0}};
    if (::poll(polled.data(), polled.size(), -1) <= 0 || polled[0].revents != 0) return;
    const bool from_engine = polled[1].revents != 0;
    if (!from_engine && !unsent.empty()) {
      const auto sent = ::send(engine.get(), unsent.data(), unsent.size(), MSG_DONTWAIT);
      if (sent > 0) unsent.erase(0, static_cast<std::size_t>(sent));
      continue;
    }
    std::string bytes{read_some(from_engine ? engine.get() : client, buffer).value_or("")};
    if (from_engine && action.edit_reply) bytes = std::exchange(action.edit_reply, nullptr)(bytes);
    if (bytes.empty()) return;
    if (!from_engine && starts_engine_call(bytes)) {
      action = decide(bytes);
      write_all(client, action.reply, "a reply");
    }
    if (!action.reply.empty()) continue;
    if (from_engine) {
      write_all(client, bytes, "a reply");
    } else {
      unsent = std::move(bytes);
    }
  }
}

}  // namespace sandboxctl::test
