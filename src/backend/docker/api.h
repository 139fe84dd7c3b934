#pragma once

#include <mutex>
#include <string>

#include "backend/docker/transport.h"

namespace sandboxctl::backend::docker {

/// Gives the error message in a failed reply.
std::string error_text_of(const net::Response& response);
[[noreturn]] void fail_with(const net::Response& response);

/// Calls the Docker Engine API, at a version that both sides support.
class Api {
 public:
  /// `timeout` is the longest that the engine may be silent, in a call that sets no longer one.
  Api(const Endpoint& endpoint, std::chrono::milliseconds timeout);

  [[nodiscard]] const Transport& transport() const { return transport_; }
  bool is_podman();
  void close_idle_connections() { client_.close_idle_connections(); }

  /// Gives the reply whatever its status.
  net::Response send(net::Request request);
  /// Throws unless the reply is a success.
  net::Response call(net::Request request);
  /// Reads an object, and gives nothing if the engine does not have it.
  template <typename Value>
  std::optional<Value> get_if_present(const std::string& target, Value (*read)(std::string_view)) {
    const auto response = send({.target = target});
    if (response.status == 404) return std::nullopt;
    if (!response.ok()) fail_with(response);
    return read(response.body);
  }

 private:
  std::string version_prefix(const std::stop_token& stop);
  net::Response send_unversioned(const net::Request& request);

  std::chrono::milliseconds timeout_;
  Transport transport_;
  net::HttpClient client_;
  std::mutex mutex_;
  std::string version_prefix_;
  bool is_podman_ = false;
};

}  // namespace sandboxctl::backend::docker
