#include "workspace/git/git_work.h"

#include <algorithm>
#include <exception>

#include "base/text.h"
#include "workspace/git/agent_repository.h"
#include "workspace/git/fetch.h"
#include "workspace/git/graft.h"
#include "workspace/git/outgoing.h"

namespace sandboxctl::workspace {
namespace {

Landing landing_of(AgentRepository& agent, const UserRepository& user) {
  const auto& start = agent.place().start;
  Landing landing{.user = user,
                  .state = agent.tracked().state,
                  .path = agent.place().path,
                  .snapshot = start ? start->snapshot : std::filesystem::path{},
                  .guarded = agent.guarded_paths()};
  if (!agent.is_touched()) return landing;
  landing.head = agent.id_on_host(agent.head());
  if (start) landing.start_head = agent.id_on_host(agent.start_head());
  // With no graft on record, the agent's HEAD is still the one that it started with.
  if (agent.is_subfolder() && landing.head == agent.head()) landing.head.clear();
  return landing;
}

}  // namespace

GitWork::GitWork(client::Client& client, const Tracked& tracked, const std::vector<tree::Entry>& listing)
    : client_(&client), tracked_(tracked), git_paths_(git_paths_in(listing)) {}

GitWork::GitWork(GitWork&& other) noexcept = default;
GitWork& GitWork::operator=(GitWork&& other) noexcept = default;
GitWork::~GitWork() = default;

std::vector<std::unique_ptr<AgentRepository>>& GitWork::repositories() {
  if (is_read_) return repositories_;
  repositories_.clear();
  for (auto& place : find_repositories(*client_, tracked_, git_paths_)) {
    auto agent = std::make_unique<AgentRepository>(*client_, tracked_, std::move(place));
    if (!agent->is_dependency()) repositories_.push_back(std::move(agent));
  }
  is_read_ = true;
  return repositories_;
}

std::vector<std::string> GitWork::unfetched() {
  std::vector<std::string> names;
  for (const auto& agent : repositories()) {
    const auto& path = agent->place().path;
    for (const auto& name : agent->unfetched()) {
      names.push_back(printable(path.empty() ? name : std::string{path}.append(": ").append(name)));
    }
  }
  return names;
}

std::uint64_t GitWork::size() {
  std::uint64_t bytes = 0;
  for (const auto& agent : repositories()) bytes += agent->unfetched().empty() ? 0 : agent->size();
  return bytes;
}

std::set<std::string> GitWork::added_to_index(const std::vector<std::string>& paths) {
  std::set<std::string> added;
  if (paths.empty()) return added;
  for (const auto& agent : repositories()) added.merge(agent->tracked_among(paths));
  return added;
}

std::vector<FetchedRef> GitWork::fetch(const std::string& sandbox_name) {
  std::vector<FetchedRef> fetched;
  std::exception_ptr first_failure;
  for (const auto& agent : repositories()) {
    try {
      if (agent->unfetched().empty()) continue;
      auto result = fetch_repository(*agent, sandbox_name);
      std::ranges::move(result.refs, std::back_inserter(fetched));
      guarded_.merge(result.guarded);
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
    agent->look_at_host_again();
  }
  if (first_failure) std::rethrow_exception(first_failure);
  return fetched;
}

std::vector<std::filesystem::path> GitWork::write_bundles(const std::filesystem::path& stem) {
  std::vector<std::filesystem::path> bundles;
  for (const auto& agent : repositories()) {
    if (agent->unfetched().empty()) continue;
    const auto name = stem.native() + "-" + std::to_string(bundles.size() + 1);
    write_bundle(*agent, bundles.emplace_back(name + ".bundle"), name + ".lfs");
  }
  return bundles;
}

MergePlan GitWork::plan_merge(const std::string& branch) {
  std::vector<Landing> landings;
  for (const auto& agent : repositories()) {
    const bool needs_branch = agent->place().path.empty() && !branch.empty();
    if (!agent->is_touched() && !needs_branch) continue;
    if (const auto* user = agent->user()) landings.push_back(landing_of(*agent, *user));
  }
  return {std::move(landings), branch};
}

}  // namespace sandboxctl::workspace
