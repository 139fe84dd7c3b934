#pragma once

#include "lifecycle/context.h"
#include "lifecycle/group/group_file.h"

// These functions decide how a project's services become containers, and put the copies into them.
namespace sandboxctl::lifecycle {

/// A new service gets a copy of a file or a folder, or a file with this text.
struct Upload {
  project::ServiceMount mount{};
  /// The copy is written here, which for a read-only volume is a second mount of it.
  std::string path{};
  bool is_in_volume = false;
  /// Other mounts lie at these paths of the host's folder.
  std::vector<std::filesystem::path> covered{};
};

struct PlannedService {
  GroupService service{};
  state::ServiceOptions options{};
  std::vector<Mount> mounts{};
  /// See state::Record::whole_copies.
  std::vector<std::string> whole_copies{};
  std::vector<Upload> uploads{};
};

struct PlanRules {
  const backend::Backend& backend;
  /// A task has none, and then no path of the host is mounted.
  const project::Project* project = nullptr;
};

/// `images` has one image for each service. The first service's mounts begin with the user's own.
std::vector<PlannedService> plan_group(const std::vector<project::Service>& services,
                                       const std::vector<backend::Image>& images, const PlanRules& rules);

/// This is the part of plan_group that places the mounts.
void plan_mounts(const std::vector<project::Service>& services, std::vector<PlannedService>& plans,
                 const PlanRules& rules);

/// An amount of zero asks for no limit.
template <typename Amount>
std::optional<Amount> lesser(const std::optional<Amount>& asked, const std::optional<Amount>& ceiling) {
  if (!asked || *asked == Amount{}) return ceiling;
  return ceiling ? std::min(*asked, *ceiling) : asked;
}

/// Gives the service its limits, within those that the spec has already.
void limit_spec(Spec& spec, const project::Service& service, backend::Backend& backend);

/// `hides` leaves files out, and may be empty. Unless `keeps_owners` is set, the agent owns the copy.
void upload(client::Client& client, const Upload& what,
            const std::function<bool(const std::filesystem::path&)>& hides, bool keeps_owners,
            const std::stop_token& stop);

}  // namespace sandboxctl::lifecycle
