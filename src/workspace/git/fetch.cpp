#include "workspace/git/fetch.h"

#include <algorithm>

#include "workspace/git/new_repository.h"
#include "workspace/git/outgoing.h"

namespace sandboxctl::workspace {
namespace {

constexpr auto fetch_reason = "sandboxctl fetch";

// A sandbox's name may have dots where a ref may not.
std::string ref_folder_of(std::string sandbox_name) {
  std::ranges::replace(sandbox_name, '.', '-');
  return "refs/sandboxctl/" + sandbox_name;
}

// What is about to be replaced may be the only ref to earlier work, and a reflog expires. So it is kept in
// NAME.old, a name that no sandbox's folder of refs has.
void make_room(const UserRepository& user, const RefValues& present, const RefValues& wanted,
               const std::string& folder) {
  const auto staying = ids_of(wanted);
  RefValues kept;
  RefValues deleted;
  for (const auto& [ref, id] : wanted) {
    for (const auto& other : clashing_refs(present, ref)) {
      const auto& old = present.at(other);
      if (other != ref) deleted[other] = "";
      const bool lives_on =
          staying.contains(old) || (user.resolve(old + "^{commit}") == old && user.is_ancestor(old, id));
      if (!lives_on || other != ref) kept[std::string{folder}.append(".old/").append(old)] = old;
    }
  }
  user.update_refs(kept, fetch_reason);
  user.update_refs(deleted, fetch_reason);
}

RefValues fetch_into(const UserRepository& user, const Outgoing& outgoing, const std::string& folder) {
  user.add_pack(outgoing.pack(), outgoing.ids());
  outgoing.copy_lfs_to(user.lfs_folder());
  const auto present = user.refs();
  RefValues wanted;
  for (const auto& tip : outgoing.tips()) wanted[folder + "/" + outgoing.name_of(tip)] = tip.id;
  make_room(user, present, wanted, folder);
  std::erase_if(wanted, [&](const auto& ref) {
    return present.contains(ref.first) && present.at(ref.first) == ref.second;
  });
  user.update_refs(wanted, fetch_reason);
  return wanted;
}

}  // namespace

FetchedRepository fetch_repository(AgentRepository& agent, const std::string& sandbox_name) {
  const Outgoing outgoing{agent};
  const auto folder = ref_folder_of(sandbox_name);
  const auto* existing = agent.user();
  auto old_tips = agent.start_tips();
  RefValues written;
  if (existing != nullptr) {
    old_tips.merge(existing->tips());
    written = fetch_into(*existing, outgoing, folder);
  } else {
    create_repository(agent,
                      [&](const UserRepository& user) { written = fetch_into(user, outgoing, folder); });
  }
  outgoing.require_whole();

  agent.look_at_host_again();
  FetchedRepository fetched;
  const auto* user = agent.user();
  if (user == nullptr) return fetched;
  for (const auto& [ref, id] : written) fetched.refs.push_back({user->top(), ref, id});
  if (const auto guarded = agent.guarded_paths(); !guarded.empty() && !written.empty()) {
    const auto revisions = id_lines(ids_of(written)) + id_lines(user->existing(old_tips), "^");
    for (const auto& path : user->changed_by(revisions, guarded)) fetched.guarded.insert(user->top() / path);
  }
  return fetched;
}

}  // namespace sandboxctl::workspace
