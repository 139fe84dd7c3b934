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

namespace sandboxctl::http {

/// Gives a connected stream socket. Nothing here ever resolves a name, dials or uses a proxy by itself.
using Dialer = std::function<UniqueFd()>;

inline constexpr std::chrono::milliseconds usual_patience = std::chrono::seconds{30};

struct Request {
  std::string method = "GET";
  std::string target{};
  std::string_view body{};
  std::string content_type = "application/json";
  /// Each as `Name: value`.
  std::vector<std::string> headers{};
  /// In place of `body`, for one of unknown length.
  Source source{};
  /// Takes the body of a successful reply, in place of Response::body.
  Sink sink{};
  /// A protocol to switch the connection to.
  std::string upgrade{};
  /// The longest that the peer may be silent.
  std::chrono::milliseconds patience = usual_patience;
  /// For a reply that may never end: when to return what has come so far, which may not be even a status.
  std::optional<Deadline> give_up_at{};
  /// Returns what has come so far, once this holds.
  std::function<bool()> has_enough{};
  std::stop_token stop{};
};

struct Response {
  long status = 0;
  /// With names in lower case.
  std::map<std::string, std::string> headers{};
  std::string body{};
  /// The connection, after status 101. If the peer speaks first, `body` may hold the start of that.
  UniqueFd upgraded{};

  [[nodiscard]] bool ok() const { return (status >= 200 && status < 300) || upgraded; }
};

inline constexpr std::size_t largest_body = 64 * MiB;

/// The connection broke or stalled, or did not carry HTTP.
struct TransportError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Talks to one peer over connections that it reuses. Safe to use from several threads.
class Client {
 public:
  explicit Client(Dialer dial, std::vector<std::string> headers = {});

  /// Throws TransportError, Cancelled, or what the dialer, source or sink threw. Only a GET is ever sent
  /// twice.
  Response send(const Request& request);
  /// Makes a connection for a later request. Throws what the dialer throws.
  void dial_ahead();
  /// Closes the idle connections.
  void hang_up();

 private:
  UniqueFd take_idle();

  Dialer dial_;
  std::vector<std::string> headers_;
  IdlePool<UniqueFd> idle_;
};

}  // namespace sandboxctl::http
