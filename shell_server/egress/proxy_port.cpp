#include "egress/proxy_port.h"

#include <sys/socket.h>

#include "base/rollback.h"
#include "base/socket.h"

namespace sandboxctl::server {
namespace {

constexpr std::size_t max_unsent = 4 * MiB;

// Closing with input unread would reset the connection, and could take the reply with it.
void turn_away(const UniqueFd& client) {
  read_some(client.get(), read_buffer());
  send_some(client.get(), "HTTP/1.1 503 The gateway is not running\r\nContent-Length: 0\r\n\r\n");
}

}  // namespace

ProxyPort::ProxyPort(EventLoop& loop)
    : loop_(loop), acceptable_(loop, Readiness::readable, [this] { accept(); }) {}

void ProxyPort::open() {
  if (!listener_) listener_ = listen_loopback(wire::proxy_port);
  update_accepting();
}

void ProxyPort::attach(EventStream& line) {
  if (line_ != nullptr) detach(*line_);
  line_ = &line;
  catch_up();
}

void ProxyPort::detach(const EventStream& line) {
  if (line_ != &line) return;
  line_ = nullptr;
  for (const auto& client : std::exchange(waiting_, {})) turn_away(client);
  update_accepting();
}

void ProxyPort::catch_up() {
  if (line_ == nullptr || line_->is_congested()) return;
  if (const auto lost = std::exchange(lost_commands_, 0))
    unsent_ += encode(wire::EgressEvent{"[" + std::to_string(lost) + " more, while no gateway listened]"});
  if (!unsent_.empty()) line_->send_event(std::exchange(unsent_, {}));
}

void ProxyPort::note_command(std::string command) {
  if (unsent_.size() < max_unsent) {
    unsent_ += encode(wire::EgressEvent{std::move(command)});
  } else {
    ++lost_commands_;
  }
  catch_up();
}

// Past the limit, clients wait in the kernel's queue.
void ProxyPort::update_accepting() {
  const bool has_room = waiting_.size() + splices_.size() < wire::max_proxy_connections;
  acceptable_.start(has_room ? listener_.get() : -1);
}

void ProxyPort::accept() {
  UniqueFd client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  if (!client) return;
  if (line_ == nullptr) {
    turn_away(client);
    return;
  }
  waiting_.push_back(std::move(client));
  line_->send_event(encode(wire::EgressEvent{}));
  update_accepting();
}

void ProxyPort::join(UniqueFd gateway) {
  if (waiting_.empty()) return;
  auto client = std::move(waiting_.front());
  waiting_.pop_front();
  const auto place = splices_.emplace(splices_.end());
  const auto forget = [this, place] {
    loop_.retire(std::move(*place));
    splices_.erase(place);
    update_accepting();
  };
  Rollback undo{forget};
  *place = std::make_shared<SocketSplice>(loop_, std::move(client), std::move(gateway), forget);
  undo.cancel();
}

}  // namespace sandboxctl::server
