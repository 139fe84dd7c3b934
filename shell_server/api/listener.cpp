#include "api/listener.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/sha256.h"
#include "base/text.h"
#include "wire/limits.h"

namespace sandboxctl::server {
namespace {

std::string_view bearer_token(std::string_view authorization) {
  constexpr std::string_view scheme = "bearer ";
  if (lower_case(authorization.substr(0, scheme.size())) != scheme) return {};
  return trim(authorization.substr(scheme.size()));
}

auto find_in(std::list<std::shared_ptr<Connection>>& list, const Connection& connection) {
  return std::ranges::find_if(list, [&](const auto& held) { return held.get() == &connection; });
}

}  // namespace

Listener::Socket::Socket(Listener& owner, UniqueFd listening, Auth auth)
    : fd(std::move(listening)),
      readable(owner.loop_, Readiness::readable, [this, &owner, auth] { owner.accept(fd.get(), auth); }) {
  readable.start(fd.get());
}

Listener::Listener(EventLoop& loop, std::vector<Endpoint> routes, std::string token_sha256)
    : loop_(loop), routes_(std::move(routes)), token_sha256_(std::move(token_sha256)) {}

void Listener::listen(UniqueFd socket, Auth auth) { sockets_.emplace_back(*this, std::move(socket), auth); }

// One for each turn of the loop, so that a flood cannot push out a client before its request is read.
void Listener::accept(int socket, Auth auth) {
  UniqueFd client{::accept4(socket, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
  if (!client) return;
  // Room for a whole frame, which then need not be copied and held.
  const int room = 512 * KiB;
  ::setsockopt(client.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  if (anonymous_.size() >= wire::limits::anonymous_connections) anonymous_.front()->close();
  anonymous_.push_back(std::make_shared<Connection>(
      loop_, std::move(client), routes_,
      Connection::Hooks{
          .admit = [this, auth](auto& connection, auto& head) { admit(connection, head, auth); },
          .on_closed = [this](auto& connection) { forget(connection); }}));
}

void Listener::admit(Connection& connection, const RequestHead& head, Auth auth) {
  // The time that this comparison takes tells of the hash, which is no help in finding the token.
  if (auth == Auth::token && sha256_hex(bearer_token(head.authorization)) != token_sha256_) {
    fail(ErrorCode::unauthorized, "the token is missing or wrong",
         "send 'Authorization: Bearer TOKEN', with the token from: sandboxctl inspect NAME --json");
  }
  const auto newcomer = find_in(anonymous_, connection);
  if (newcomer == anonymous_.end()) return;
  if (admitted_.size() >= wire::limits::connections) {
    fail(ErrorCode::resource_exhausted,
         "the sandbox has " + std::to_string(wire::limits::connections) + " connections", "close some");
  }
  admitted_.splice(admitted_.end(), anonymous_, newcomer);
}

void Listener::forget(Connection& connection) {
  for (auto* list : {&anonymous_, &admitted_}) {
    const auto found = find_in(*list, connection);
    if (found == list->end()) continue;
    loop_.retire(std::move(*found));
    list->erase(found);
  }
}

}  // namespace sandboxctl::server
