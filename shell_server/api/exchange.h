#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <sandboxctl/error.h>

#include "api/request_parser.h"
#include "base/fd.h"
#include "wire/url.h"

namespace sandboxctl::server {

struct Request {
  RequestHead head{};
  wire::Query query{};
  /// This is the part of the path that the route's `*` matched.
  std::string argument{};
  /// The body is empty if the route streams it.
  std::string body{};
};

inline constexpr std::string_view json_type = "application/json";

/// This is a handler's view of the connection. A reply is one reply() or reply_error(), or else
/// begin_stream(), any number of send(), and end_stream().
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  /// An empty `json` gives 204.
  virtual void reply(std::string_view json = {}) = 0;
  /// Once a stream has begun, this can only break the connection.
  virtual void reply_error(const Error& error) = 0;

  virtual void begin_stream(std::string_view content_type) = 0;
  /// Switches from HTTP to `protocol`. From here on, the call's on_body() and send() carry raw bytes.
  virtual void upgrade(std::string_view protocol) = 0;
  virtual void send(std::string_view first, std::string_view second = {}) = 0;
  /// Sends `size` bytes from a pipe, under the rules of Outbox::write_from. Use it only after an upgrade.
  virtual void send_from(int pipe, std::size_t size) = 0;
  /// Ends the call, and gives its socket. Use it only after an upgrade.
  virtual UniqueFd take_socket() = 0;
  virtual void end_stream() = 0;

  /// Tells whether the client is behind. If so, send as little as possible until the call's on_drained().
  [[nodiscard]] virtual bool is_congested() const = 0;
  virtual void pause_body(bool paused) = 0;
};

/// A call handles a request that takes time. It is destroyed when its reply is complete, or the client has
/// gone.
class Call {
 public:
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

  virtual void on_body(std::string_view /*bytes*/) {}
  virtual void on_body_end() {}
  virtual void on_drained() {}
};

struct Endpoint {
  std::string_view method;
  /// A `*` stands for one part of the path.
  std::string_view pattern;
  /// Gives null if it has replied already. May throw an Error instead of replying.
  std::function<std::unique_ptr<Call>(Request&, Exchange&)> handle;
  /// The query may hold only these parameters.
  std::vector<std::string> parameters{};
  /// Hands the body to the call as it comes, with no limit on its size.
  bool streams_body = false;
};

}  // namespace sandboxctl::server
