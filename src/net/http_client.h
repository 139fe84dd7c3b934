#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <sandboxctl/files.h>
#include <sandboxctl/units.h>

#include "base/deadline.h"
#include "base/fd.h"
#include "base/idle_pool.h"

namespace sandboxctl::net {

/// Gives a connected stream socket. Nothing here ever resolves a name, dials or uses a proxy by itself.
using Dialer = std::function<UniqueFd()>;

inline constexpr std::chrono::milliseconds default_io_timeout = std::chrono::seconds{30};

struct Request {
  std::string method = "GET";
  std::string target{};
  std::string_view body{};
  std::string content_type = "application/json";
  /// Each entry is `Name: value`.
  std::vector<std::string> headers{};
  /// This replaces `body` when the length is unknown.
  Source source{};
  /// Takes the body of a successful reply, in place of Response::body.
  Sink sink{};
  /// This names a protocol to switch the connection to.
  std::string upgrade{};
  /// The peer may be silent for at most this long.
  std::chrono::milliseconds io_timeout = default_io_timeout;
  /// For a reply that may never end, the call returns at this time with what has arrived, which may not even
  /// be a status.
  std::optional<Deadline> give_up_at{};
  /// The call returns what has arrived as soon as this gives true.
  std::function<bool()> has_enough{};
  std::stop_token stop{};
};

struct Response {
  long status = 0;
  /// The names are in lower case.
  std::map<std::string, std::string> headers{};
  std::string body{};
  /// This is the connection after status 101. If the peer speaks first, `body` may hold its first bytes.
  UniqueFd upgraded{};

  [[nodiscard]] bool ok() const { return (status >= 200 && status < 300) || upgraded; }
};

inline constexpr std::size_t largest_body = 64 * MiB;

/// The connection broke or stalled, or did not carry HTTP.
struct TransportError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Talks to one peer over connections that it reuses. It is safe to use from several threads.
class HttpClient {
 public:
  explicit HttpClient(Dialer dial, std::vector<std::string> headers = {});

  /// Throws TransportError, Cancelled, or what the dialer, source or sink threw. Only a GET is ever sent
  /// twice.
  Response send(const Request& request);
  /// Gives a connection that is the caller's to use. Throws what the dialer throws.
  [[nodiscard]] UniqueFd dial() const { return dial_(); }
  /// Makes a connection for a later request. Throws what the dialer throws.
  void dial_ahead();
  /// Closes the idle connections.
  void close_idle_connections();

 private:
  UniqueFd take_idle();

  Dialer dial_;
  std::vector<std::string> headers_;
  IdlePool<UniqueFd> idle_;
};

}  // namespace sandboxctl::net
