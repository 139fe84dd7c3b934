#pragma once

#include "backend/kubernetes/credentials.h"
#include "net/http_client.h"
#include "wire/json.h"
#include "wire/url.h"

namespace sandboxctl::backend::kubernetes {

using wire::Fields;
using wire::Json;

inline constexpr auto fault_code = ErrorCode::engine_error;

/// Calls a Kubernetes API server within one namespace. It is safe to use from several threads.
class Api {
 public:
  /// `timeout` is the longest that the server may be silent or busy, in a call that sets no longer one.
  Api(Access access, std::chrono::milliseconds timeout);

  [[nodiscard]] const Access& access() const { return access_; }
  [[nodiscard]] std::chrono::milliseconds timeout() const { return timeout_; }
  [[nodiscard]] std::string address() const;
  void close_idle_connections() { client_.close_idle_connections(); }
  /// `resource` is `pods`, `pods/NAME` or the like.
  [[nodiscard]] std::string path(const std::string& resource) const;

  /// Gives the reply whatever its status. It retries while the server is busy or reports a write conflict.
  net::Response send(net::Request request);
  /// Throws unless the reply is a success.
  net::Response call(net::Request request);

  /// `get` and `patch` give std::nullopt if there is no such object, and `create` does if the name is taken.
  std::optional<Json> get(const std::string& resource);
  std::optional<Json> create(const std::string& resource, const Json& object);
  std::optional<Json> patch(const std::string& resource, const Json& changes);
  /// With a `uid`, a newer object that has taken the same name is left alone.
  void remove(const std::string& resource, const std::string& uid = {});
  void for_each(const std::string& resource, const std::string& selector,
                const std::function<void(Fields)>& visit);

 private:
  UniqueFd dial();
  net::Response send_once(net::Request request, const Credential& credential);

  Access access_;
  std::chrono::milliseconds timeout_;
  /// These are the host and the path of the server's URL.
  std::string host_, prefix_;
  Credentials credentials_{access_, timeout_};
  net::HttpClient client_;
};

[[noreturn]] void fail_with(const net::Response& response);

}  // namespace sandboxctl::backend::kubernetes
