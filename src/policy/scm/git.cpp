// git's smart HTTP, and LFS.
#include <array>

#include "policy/limits.h"
#include "policy/scm/grants.h"
#include "policy/scm/push.h"

namespace sandboxctl::policy {
namespace {

Permit to_push(const Provider& provider, const Request& request) {
  if (request.headers.count("content-encoding") > 0) deny("a push may not be compressed");
  auto permit = permit_for(provider, request);
  permit.condition = "if it only makes or moves branches that start with " + provider.branch_prefix;
  permit.max_body = limits::push_bytes;
  permit.inspected_bytes = 2 * limits::push_commands_bytes;
  permit.inspect = [&provider](Permit& self, Inspection& inspection) {
    auto head = read_push_head([&] { return inspection.read_some(); });
    check_push(head, provider.branch_prefix);
    for (const auto& update : head.updates) self.rule += " " + update.ref;
    self.body = std::move(head.bytes);
  };
  return permit;
}

Permit to_lfs_batch(const Provider& provider, const Request& request) {
  auto permit = permit_for(provider, request);
  inspect_json(permit, "if it asks for a download", [](Permit&, Inspection&, const wire::Json& body) {
    require_only_keys(body, "operation objects transfers ref hash_algo");
    if (text_in(body, "operation") != "download") deny_beyond_publishing("LFS files may only be downloaded");
  });
  return permit;
}

// Splits `/group/name.git/info/refs` at the last place where a known action starts.
std::optional<std::pair<std::string, std::string>> repository_and_action(const std::string& path) {
  constexpr std::array starts{"/info/refs", "/git-upload-pack", "/git-receive-pack", "/info/lfs/",
                              "/gitlab-lfs/"};
  for (const auto* start : starts) {
    const auto at = path.rfind(start);
    if (at == std::string::npos || at == 0) continue;
    const auto repository = path.substr(1, at - 1);
    return std::pair{repository.substr(0, repository.size() - (repository.ends_with(".git") ? 4 : 0)),
                     path.substr(at)};
  }
  return std::nullopt;
}

bool is_lfs_object(std::string_view action) {
  constexpr std::string_view folder = "/gitlab-lfs/objects/";
  return action.starts_with(folder) &&
         action.find_first_not_of("0123456789abcdef", folder.size()) == std::string::npos;
}

}  // namespace

Permit route_git(const Grants& grants, const Request& request, const std::string& path) {
  const auto parts = repository_and_action(path);
  if (!parts) grants.deny_unknown(request);
  const auto& [repository, action] = *parts;
  const auto call = request.method + " " + action + request.url.query;
  if (call == "GET /info/refs?service=git-upload-pack" || call == "POST /git-upload-pack" ||
      call == "POST /info/lfs/locks/verify" ||
      (request.only_reads() && is_lfs_object(action + request.url.query)))
    return permit_for(grants.reader_of(repository), request);
  if (call == "POST /info/lfs/objects/batch") return to_lfs_batch(grants.reader_of(repository), request);
  if (call == "GET /info/refs?service=git-receive-pack")
    return permit_for(grants.publisher_of(repository), request);
  if (call == "POST /git-receive-pack") return to_push(grants.publisher_of(repository), request);
  grants.deny_unknown(request);
}

}  // namespace sandboxctl::policy
