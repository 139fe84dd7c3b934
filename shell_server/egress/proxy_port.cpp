#include "egress/proxy_port.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/socket.h"
#include "loop/log.h"

namespace sandboxctl::server {
namespace {

using EventKind = wire::EgressEvent::Kind;

constexpr std::size_t max_unsent = 4 * MiB;

// Closing with input unread would reset the connection, and could take the reply with it.
void turn_away(const UniqueFd& client) {
  read_some(client.get(), read_buffer());
  send_some(client.get(), "HTTP/1.1 503 The gateway is not running, or is full\r\nContent-Length: 0\r\n\r\n");
}

}  // namespace

ProxyPort::ProxyPort(EventLoop& loop)
    : loop_(loop), acceptable_(loop, Readiness::readable, [this] { accept(listener_.get(), ""); }) {}

void ProxyPort::open() {
  if (!listener_) listener_ = listen_loopback(wire::proxy_port);
  acceptable_.start(listener_.get());
}

void ProxyPort::serve_names(const wire::GuestPolicy& guest_policy) try {
  refused_dials_.emplace(loop_, [this](const std::string& name) { send({EventKind::refused, name}); });
  const auto ask = [this](const std::string& name) {
    return line_ != nullptr && !line_->is_congested() && send({EventKind::lookup, name});
  };
  names_.emplace(loop_, guest_policy, ask, std::bind_front(&ProxyPort::accept, this));
} catch (const Error& error) {
  log(std::string{"names will not resolve: "} + error.what());
}

void ProxyPort::answer_lookup(const wire::NamePorts& answer) {
  if (refused_dials_ && !answer.ports.empty()) refused_dials_->note_lookup(answer.name);
  if (names_) names_->answer(answer);
}

void ProxyPort::note_end_of_command() {
  if (refused_dials_) refused_dials_->check();
}

bool ProxyPort::send(const wire::EgressEvent& event) {
  if (line_ != nullptr) line_->send_event(encode(event));
  return line_ != nullptr;
}

void ProxyPort::attach(EventStream& line) {
  if (line_ != nullptr) detach(*line_);
  line_ = &line;
  catch_up();
}

void ProxyPort::detach(const EventStream& line) {
  if (line_ != &line) return;
  line_ = nullptr;
  for (const auto& client : std::exchange(waiting_, {})) turn_away(client.second);
  if (names_) names_->fail_all();
}

void ProxyPort::catch_up() {
  if (line_ == nullptr || line_->is_congested()) return;
  if (const auto lost = std::exchange(lost_commands_, 0))
    unsent_ += encode(wire::EgressEvent{EventKind::command,
                                        "[" + std::to_string(lost) + " more, while no gateway listened]"});
  if (!unsent_.empty()) line_->send_event(std::exchange(unsent_, {}));
}

void ProxyPort::note_command(std::string command) {
  if (unsent_.size() < max_unsent) {
    unsent_ += encode(wire::EgressEvent{EventKind::command, std::move(command)});
  } else {
    ++lost_commands_;
  }
  catch_up();
}

void ProxyPort::accept(int listener, const std::string& destination) {
  UniqueFd client{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  if (!client) return;
  if (refused_dials_ && !destination.empty()) refused_dials_->note_client();
  if (line_ == nullptr || waiting_.size() + splices_.size() >= wire::max_proxy_connections) {
    if (destination.empty()) turn_away(client);
    return;
  }
  const int on = 1;
  ::setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  waiting_[++last_number_] = std::move(client);
  send({EventKind::client, destination, last_number_});
}

void ProxyPort::join(std::uint64_t number, UniqueFd gateway) {
  auto client = waiting_.extract(number == 0 && !waiting_.empty() ? waiting_.begin()->first : number);
  if (!client) return;
  const auto tell_end = [this, number](std::uint64_t bytes) {
    return number != 0 && send({EventKind::end, "", number, bytes});
  };
  const auto forget = [this, key = client.key()] { loop_.retire(std::move(splices_.extract(key).mapped())); };
  splices_[client.key()] =
      std::make_shared<SocketSplice>(loop_, std::move(client.mapped()), std::move(gateway), tell_end, forget);
}

}  // namespace sandboxctl::server
