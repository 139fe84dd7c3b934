#include <fcntl.h>

#include "base/sha256.h"
#include "base/text.h"
#include "client/files.h"
#include "lifecycle/group/plan.h"
#include "spec/resolve.h"
#include "tree/packer.h"
#include "wire/config.h"
#include "workspace/mounts.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;
using project::ServiceMount;
using MountKind = ServiceMount::Kind;
using VolumeKind = state::GroupVolume::Kind;

class MountPlanner {
 public:
  MountPlanner(const std::vector<project::Service>& services, std::vector<PlannedService>& plans,
               const PlanRules& rules)
      : services_(services),
        plans_(plans),
        rules_(rules),
        is_on_one_host_(rules.backend.features().runs_on_one_host) {
    if (rules.project != nullptr) plans_.front().mounts = rules.project->flags.mounts;
  }

  void plan() {
    for (unsigned index = 0; index < services_.size(); ++index) {
      for (const auto& mount : services_[index].mounts) place({index, mount});
    }
    for (const auto& [key, uses] : volumes_) place_volume(key, uses);
  }

 private:
  struct Use {
    unsigned service;
    ServiceMount mount;
  };

  [[noreturn]] void refuse(const Use& use, const std::string& what, const std::string& instead) const {
    rules_.backend.refuse(
        what + " at " + printable(use.mount.target) + " of " + in_quotes(services_[use.service].name),
        instead);
  }

  void place(const Use& use) {
    const auto& mount = use.mount;
    auto& plan = plans_[use.service];
    if (mount.kind == MountKind::bind) return place_bind(use);
    if (mount.kind == MountKind::text) return add_upload(use, mount.target, false);
    if (mount.kind == MountKind::volume)
      return volumes_[mount.source.empty() ? plan.service.name + ":" + mount.target : mount.source].push_back(
          use);
    if (!is_on_one_host_)
      refuse(use, mount.kind == MountKind::tmpfs ? "a tmpfs" : "an external volume",
             "leave it out with --skip-key");
    if (mount.kind == MountKind::tmpfs) {
      plan.options.tmpfs[mount.target] = mount.source;
    } else {
      plan.options.volumes.push_back(
          {VolumeKind::external, mount.source, mount.target, mount.read_only, mount.starts_empty});
    }
  }

  // A missing folder is never made on the host, so it is an empty volume.
  void place_bind(const Use& use) {
    const auto& mount = use.mount;
    const fs::path host = mount.source;
    if (!exists(host)) return volumes_[mount.source].push_back(use);
    const auto* around = rules_.project != nullptr ? rules_.project->mount_holding(host) : nullptr;
    const auto mode = around != nullptr ? around->mode : MountMode::automatic;
    const bool binds_files = rules_.project != nullptr && rules_.backend.local_path();
    if (mode == MountMode::rw || mode == MountMode::ro)
      return add_mount(use, mount.read_only ? MountMode::ro : mode);
    if (!is_directory(host) && mount.read_only && binds_files) return add_mount(use, MountMode::ro);
    if (lend_workspace(use)) return;
    if (rules_.project != nullptr && use.service == 0 && !mount.read_only) return add_mount(use, mode);
    if (is_directory(host)) return volumes_[mount.source].push_back(use);
    add_upload(use, mount.target, false);
  }

  // The user's mount of the same folder, with no place named, moves to the file's place.
  void add_mount(const Use& use, MountMode mode) {
    auto& mounts = plans_[use.service].mounts;
    const Mount wanted{use.mount.source, use.mount.target, mode};
    if (const auto index = movable_mount(use)) {
      mounts[*index] = wanted;
      placed_.insert(*index);
    } else if (std::ranges::count(mounts, wanted.guest, &Mount::guest) == 0) {
      if (use.service == 0) placed_.insert(mounts.size());
      mounts.push_back(wanted);
    }
  }

  [[nodiscard]] std::optional<std::size_t> movable_mount(const Use& use) const {
    const auto& mounts = plans_.front().mounts;
    for (std::size_t index = 0; use.service == 0 && !use.mount.read_only && index < mounts.size(); ++index) {
      const auto& mount = mounts[index];
      if (mount.host == use.mount.source && !placed_.contains(index) &&
          (mount.guest == Mount{}.guest || mount.guest == use.mount.target))
        return index;
    }
    return std::nullopt;
  }

  // An overlay can be in only one container, so a folder that several have is a copy on a volume.
  bool lend_workspace(const Use& use) {
    auto& leader = plans_.front();
    const auto lent = std::ranges::find(leader.mounts, fs::path{use.mount.source}, &Mount::host);
    if (lent == leader.mounts.end() || !is_directory(lent->host) || movable_mount(use)) return false;
    if (use.service == 0 && lent->guest == use.mount.target) return true;
    if (!is_on_one_host_)
      refuse(use, "a folder that services share", "COPY it into the image, and leave it out with --skip-key");
    const bool is_under_policy = spec::has_policy(rules_.project->flags);
    if (lent->mode == MountMode::cow || (lent->mode == MountMode::automatic && !is_under_policy))
      leader.whole_copies.push_back(lent->guest);
    lent->mode = MountMode::copy;
    auto& plan = plans_[use.service];
    plan.options.volumes.push_back({VolumeKind::workspace, std::to_string(lent - leader.mounts.begin()),
                                    use.mount.target, use.mount.read_only, true});
    if (use.service != 0) plan.service.after.push_back(0);
    return true;
  }

  void add_upload(const Use& use, const std::string& path, bool is_in_volume) {
    Upload upload{use.mount, path, is_in_volume};
    for (const auto& other : services_[use.service].mounts) {
      if (other.target.starts_with(path + "/"))
        upload.covered.emplace_back(use.mount.source + other.target.substr(path.size()));
    }
    plans_[use.service].uploads.push_back(std::move(upload));
  }

  // In a task, a container's own files serve as well as a volume that only it has, and are in its snapshot.
  void place_volume(const std::string& name, const std::vector<Use>& uses) {
    const auto& first = uses.front();
    const bool is_copy = first.mount.kind == MountKind::bind && exists(fs::path{first.mount.source});
    const bool is_plain = uses.size() == 1 && !first.mount.read_only && !first.mount.starts_empty;
    auto& keeper = plans_[first.service].options;
    if (is_plain && (rules_.project == nullptr || !is_on_one_host_)) {
      keeper.folders.push_back(first.mount.target);
      if (is_copy) add_upload(first, first.mount.target, false);
      return;
    }
    if (!is_on_one_host_)
      refuse(first, "a shared, read-only or nocopy volume",
             "make it a plain one, or leave it out with --skip-key");
    const auto key = sha256_hex(name).substr(0, 8);
    for (const auto& use : uses) {
      const auto& mount = use.mount;
      auto& plan = plans_[use.service];
      const auto kind = &use == &first && !mount.read_only ? VolumeKind::kept : VolumeKind::shared;
      plan.options.volumes.push_back(
          {kind, key, mount.target, mount.read_only, mount.starts_empty || mount.kind == MountKind::bind});
      if (use.service != first.service) plan.service.after.push_back(first.service);
    }
    // Its keeper must be able to write it, to fill it and to restore it.
    const auto path =
        first.mount.read_only ? std::string{wire::private_folder} + "/volume-" + key : first.mount.target;
    if (first.mount.read_only) keeper.volumes.push_back({VolumeKind::kept, key, path, false, true});
    if (is_copy) add_upload(first, path, true);
    // Root can write a volume whoever owns it.
    const auto suits_agent = [this](const Use& use) {
      const auto& user = plans_[use.service].service.user;
      return use.service == 0 || user.empty() || is_among(split(user, ':').front(), "0 root");
    };
    if (first.service == 0 && rules_.project != nullptr && std::ranges::all_of(uses, suits_agent))
      keeper.agent_volumes.push_back(path);
  }

  const std::vector<project::Service>& services_;
  std::vector<PlannedService>& plans_;
  const PlanRules& rules_;
  bool is_on_one_host_;
  std::map<std::string, std::vector<Use>> volumes_;
  /// These are the indexes of the leader's mounts that the files have placed.
  std::set<std::size_t> placed_;
};

}  // namespace

void plan_mounts(const std::vector<project::Service>& services, std::vector<PlannedService>& plans,
                 const PlanRules& rules) {
  MountPlanner{services, plans, rules}.plan();
}

void upload(client::Client& client, const Upload& what, const std::function<bool(const fs::path&)>& hides,
            bool keeps_owners, const std::stop_token& stop) {
  const auto& mount = what.mount;
  if (mount.kind == MountKind::text) {
    client::write_file(client, what.path, client::source_of(mount.source),
                       {.user = "0", .mode = mount.text_mode});
    return;
  }
  const fs::path host = mount.source;
  // A mount would hide the image's own files there.
  if (!what.is_in_volume && is_directory(host)) {
    for (const auto& entry : client::list_files(client, what.path, {.user = "0"})) {
      if (std::ranges::count(what.covered, host / entry.name) == 0)
        workspace::remove_in_guest(client, what.path + "/" + entry.name);
    }
  }
  const auto keep = [&](const tree::Found& found) {
    const auto path = host / found.entry.path;
    return found.entry.kind != tree::Kind::special && std::ranges::count(what.covered, path) == 0 &&
           !(hides && hides(path));
  };
  tree::Packer packer{
      {open_file(host.parent_path(), O_PATH).get(), host.filename(), {.one_mount = true, .keep = keep}},
      tree::Contents::included};
  client::write_tree(client, {.path = what.path, .mirror = true, .keep_owners = keeps_owners, .stop = stop},
                     [&](std::span<char> buffer) { return packer.read(buffer); });
}

}  // namespace sandboxctl::lifecycle
