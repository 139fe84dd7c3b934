#include "envd/caller.h"

#include <filesystem>

#include "base/text.h"

namespace sandboxctl::server::envd {

Caller::Caller(const CommandContext& context, const Request& request)
    : account(context.account(query_text(request, "user"))), folder(query_text(request, "folder")) {
  const auto& agent = context.agent();
  const bool may_be_root = agent.may_sudo || agent.uid == 0;
  if (!may_be_root && (account.uid != agent.uid || account.gid != agent.gid)) {
    fail(ErrorCode::permission_denied,
         "the sandbox allows no user but its own, and so not " + in_quotes(account.name),
         "leave the user out, or have the server started with --sudo");
  }
  file_account = may_be_root ? context.account("0") : account;
  file_account.ruleset = agent.ruleset;
  std::error_code ignored;
  const auto home = std::filesystem::is_directory(account.home, ignored) ? account.home : "/";
  folder = folder.empty() ? home : context.absolute(folder, account);
}

std::string Caller::absolute(const std::string& path) const {
  wire::validate_text(path, "a path");
  const bool is_in_home = path == "~" || path.starts_with("~/");
  const auto joined =
      is_in_home ? account.home + path.substr(1) : (std::filesystem::path{folder} / path).string();
  std::string tidy;
  for (const auto part : split(joined, '/')) {
    if (!part.empty() && part != ".") tidy.append("/").append(part);
  }
  return tidy.empty() ? "/" : tidy;
}

Endpoint method(std::string_view path, decltype(Endpoint::handle) handle) {
  return {"POST", path, std::move(handle), {"user", "folder", "timeout_ms"}};
}

}  // namespace sandboxctl::server::envd
