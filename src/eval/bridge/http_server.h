#pragma once

#include <atomic>
#include <list>
#include <thread>

#include <sandboxctl/error.h>
#include <sandboxctl/files.h>

#include "net/messages.h"

namespace sandboxctl::eval {

struct HttpRequest {
  const net::Head& head;
  net::BodySource body;
  /// A stop is requested when the server shuts down.
  std::stop_token stop;
};

struct HttpReply {
  int status = 200;
  /// The body is JSON.
  std::string body{};
  net::Headers headers{};
  /// If this is set, it writes a tar archive in place of `body`.
  std::function<void(const Sink&)> archive{};
};

HttpReply reply_with(const Error& error);

/// Serves HTTP/1.1 on a listening socket, with a thread for each connection.
class HttpServer {
 public:
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  HttpServer(UniqueFd listener, Handler handler);

 private:
  struct Connection {
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  void start_thread(UniqueFd client);
  void accept_all(const std::stop_token& stop);
  void serve(UniqueFd client, const std::stop_token& stop) const;

  UniqueFd listener_;
  Handler handler_;
  std::list<Connection> connections_;
  std::jthread acceptor_;
};

}  // namespace sandboxctl::eval
