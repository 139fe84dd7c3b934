#include "branches.h"

#include <algorithm>

#include <sandboxctl/error.h>
#include <sandboxctl/json.h>

namespace sandboxctl::mcp {
namespace {

// Each fork has the limits of the given sandbox again, so their number must be small.
constexpr std::size_t max_forks = 8, max_checkpoints_listed = 200, max_files_named = 50;

ToolReply list_checkpoints(const Sandbox& sandbox) {
  auto all = sandbox.checkpoints();
  if (all.empty()) return {"[no checkpoints]"};
  const auto older = all.size() - std::min(all.size(), max_checkpoints_listed);
  std::string text = older > 0 ? "[" + std::to_string(older) + " older ones are left out]\n" : "";
  for (auto at = older; at < all.size(); ++at)
    text += all[at].label + " " + format_size(all[at].bytes) +
            (all[at].workspace ? " (only the user's files)\n" : "\n");
  return {text};
}

// The model is not told where the host has the files.
ToolReply roll_back(Sandbox& sandbox, const std::string& label) {
  const auto result = sandbox.rollback(label);
  auto text = "[back at " + result.label + ", and all processes have ended; a rollback to " + result.undo +
              " undoes this]";
  for (const auto& mount : result.changed_on_host.empty() && result.not_covered.empty()
                               ? std::vector<Mount>{}
                               : sandbox.info().mounts) {
    if (mount.mode == MountMode::rw)
      text += "\n[the files in " + mount.guest + " are the user's own, and stay as they are]";
    for (std::size_t at = 0; at < std::min(result.changed_on_host.size(), max_files_named); ++at) {
      const auto inner = result.changed_on_host[at].lexically_relative(mount.host);
      if (*inner.begin() != "..")
        text += "\n[the user has changed " + (mount.guest / inner).lexically_normal().string() + " since]";
    }
  }
  return {text};
}

}  // namespace

Sandbox& Branches::find(const std::string& name) {
  if (name.empty()) return given_;
  if (const auto found = std::ranges::find(forks_, name, &Sandbox::name); found != forks_.end())
    return *found;
  std::string names;
  for (const auto& fork : forks_) names += " " + fork.name();
  fail(ErrorCode::sandbox_not_found, "You have made no fork " + json_quote(name.substr(0, 100)) + "." +
                                         (names.empty() ? "" : " Your forks are:" + names));
}

ToolReply Branches::fork(const ToolCall& call, const std::stop_token& stop) {
  if (forks_.size() >= max_forks)
    return {
        "You have " + std::to_string(max_forks) + " forks, which is the most. Roll one of them back instead.",
        true};
  const auto name = call.name.empty() ? "" : given_.name() + "-" + call.name;
  forks_.push_back(
      std::move(find(call.sandbox).fork(1, {.stop = stop, .checkpoint = call.label, .name = name}).front()));
  return {"[to work in the fork, give any tool the argument sandbox: " + forks_.back().name() + "]"};
}

ToolReply Branches::call(const ToolCall& call, const std::stop_token& stop) {
  if (call.tool == "fork") return fork(call, stop);
  auto& sandbox = find(call.sandbox);
  if (call.tool == "checkpoints") return list_checkpoints(sandbox);
  if (call.tool == "rollback") return roll_back(sandbox, call.label);
  return {"[saved as " + sandbox.checkpoint(call.label, {.workspace = call.workspace}) + "]"};
}

}  // namespace sandboxctl::mcp
