#pragma once

#include <memory>
#include <stop_token>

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

/// Serves HTTP/1.1 on a listening socket. One thread does all the I/O. A handler may block, so each request
/// has a thread of its own, which an idle connection has not.
class HttpServer {
 public:
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  HttpServer(UniqueFd listener, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  /// Closes every connection, and waits for the handlers.
  ~HttpServer();

 private:
  class Acceptor;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace sandboxctl::eval
