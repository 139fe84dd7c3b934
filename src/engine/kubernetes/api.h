#pragma once

#include "engine/kubernetes/credentials.h"
#include "http/client.h"
#include "wire/json.h"
#include "wire/url.h"

namespace sandboxctl::engine::kubernetes {

using wire::Fields;
using wire::Json;

inline constexpr auto blame = ErrorCode::engine_error;

/// One namespace of an API server. Safe to use from several threads.
class Api {
 public:
  /// `timeout` is the longest that the server may be silent or busy, in a call that sets no longer one.
  Api(Access access, std::chrono::milliseconds timeout);

  [[nodiscard]] const Access& access() const { return access_; }
  [[nodiscard]] std::chrono::milliseconds timeout() const { return timeout_; }
  [[nodiscard]] std::string address() const;
  /// `resource` is `pods`, `pods/NAME` or the like.
  [[nodiscard]] std::string path(const std::string& resource) const;

  /// Gives the reply whatever its status, once the server is neither busy nor in conflict with itself.
  http::Response send(http::Request request);
  /// Throws unless the reply is a success.
  http::Response call(http::Request request);

  /// These four give std::nullopt if there is no such object, or for `create` if its name is taken.
  std::optional<Json> get(const std::string& resource);
  std::optional<Json> create(const std::string& resource, const Json& object);
  std::optional<Json> patch(const std::string& resource, const Json& changes);
  /// With a `uid`, one that has taken the object's name is spared.
  void remove(const std::string& resource, const std::string& uid = {});
  void for_each(const std::string& resource, const std::string& selector,
                const std::function<void(Fields)>& visit);

 private:
  UniqueFd dial();
  http::Response send_once(http::Request request, const Credential& credential);

  Access access_;
  std::chrono::milliseconds timeout_;
  /// The parts of the server's URL.
  std::string host_, prefix_;
  Credentials credentials_{access_, timeout_};
  http::Client client_;
};

[[noreturn]] void fail_with(const http::Response& response);

}  // namespace sandboxctl::engine::kubernetes
