#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "api/connection.h"

namespace sandboxctl::server {

enum class Auth {
  token,  ///< Each request must carry the token.
  none,   ///< No token is needed, since only root in the sandbox can reach the socket.
};

/// Accepts connections, and decides who is served.
class Listener {
 public:
  Listener(EventLoop& loop, std::vector<Endpoint> routes, std::string token_sha256);

  void listen(UniqueFd socket, Auth auth);

 private:
  struct Socket {
    Socket(Listener& owner, UniqueFd listening, Auth auth);

    UniqueFd fd;
    Watch readable;
  };

  void accept(int socket, Auth auth);
  void admit(Connection& connection, const RequestHead& head, Auth auth);
  void forget(Connection& connection);

  EventLoop& loop_;
  std::vector<Endpoint> routes_;
  std::string token_sha256_;
  std::list<Socket> sockets_;
  /// Connections that have not shown the token are kept apart, oldest first, so that they can never displace
  /// authenticated connections.
  std::list<std::shared_ptr<Connection>> anonymous_, admitted_;
};

}  // namespace sandboxctl::server
