#pragma once

#include "serve/builds.h"

namespace sandboxctl::serve {

/// This is all that the routes share. Only the event loop's thread uses it.
struct Server {
  explicit Server(std::shared_ptr<const Settings> its_settings) : settings(std::move(its_settings)) {}

  /// Counts the call against the limit of the key with this name. Throws resource_exhausted.
  void admit(Call& call, const std::string& key);

  const std::shared_ptr<const Settings> settings;
  Templates templates{settings};
  Sandboxes sandboxes{settings, templates};
  Builds builds{settings, templates, sandboxes};
  std::map<std::string, std::size_t> open_calls;
};

/// Says who may use a route.
enum class Audience {
  anyone,   ///< The route has no secret, or checks a signature itself.
  clients,  ///< It takes any key but the operator's.
  operators,
  both,
};

struct Route {
  std::string_view method;
  /// Each `*` stands for one part of the path.
  std::string_view pattern;
  Audience audience;
  Task<Reply> (*handle)(Server&, Call&);
};

/// These two are E2B's.
std::vector<Route> sandbox_routes();
std::vector<Route> template_routes();
/// These are below /sandboxctl/v1.
std::vector<Route> own_routes();
std::vector<Route> page_routes();

/// Answers a request whose head has been read. Throws if the reply has begun and cannot be completed.
Task<> dispatch(Server& server, Call& call);

/// Accepts and serves connections, and never ends.
Task<> accept_connections(Server& server);

}  // namespace sandboxctl::serve
