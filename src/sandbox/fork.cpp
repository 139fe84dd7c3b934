#include "sandbox/fork.h"

#include <algorithm>

#include "base/random.h"
#include "base/rollback.h"
#include "sandbox/gateway/launch.h"
#include "sandbox/snapshot.h"
#include "sandbox/start.h"
#include "wire/settings.h"
#include "workspace/fill.h"

namespace sandboxctl::sandbox {
namespace {

constexpr std::size_t most_forks = 256;

// All that a commit leaves out, taken from the parent once and given to each fork.
class Legacy {
 public:
  Legacy(const Sandbox::State& parent, const Spec& spec) {
    const auto folder = parent.host->folder_of(parent.container);
    const auto& spools = parent.host->state.path();
    auto& client = *parent.client;
    const auto lock = folder.lock();
    for (std::size_t index = 0; index < spec.mounts.size(); ++index) {
      if (spec.mounts[index].mode == MountMode::ro) continue;
      mounts_.try_emplace(index, client, workspace::track(spec, index, folder.mounts()), spools);
    }
    for (const auto& volume : parent.host->image_of(parent.container).volumes) {
      const auto path = workspace::normal_guest_path("/" + volume);
      if (std::ranges::count(spec.mounts, path, &Mount::guest) > 0) continue;
      const client::TreeQuery query{.path = path, .follow_link = true, .one_mount = true};
      volumes_.try_emplace(path, client, query, client::list_tree(client, query), spools);
    }
    take_sessions(client);
  }

  [[nodiscard]] std::vector<std::string> volumes() const {
    std::vector<std::string> paths;
    paths.reserve(volumes_.size());
    for (const auto& volume : volumes_) paths.push_back(volume.first);
    return paths;
  }

  /// `adapt` turns a shell's state into the fork's.
  void give(client::Client& client, const Spec& spec, const workspace::MountFolders& folders,
            const std::function<std::string(const std::string&)>& adapt) const {
    for (const auto& [path, volume] : volumes_) volume.mirror_to(client, path);
    for (const auto& [index, mount] : mounts_) mount.finish(client, workspace::track(spec, index, folders));
    for (const auto& [target, state] : sessions_) {
      client.call({.method = "PUT",
                   .target = target,
                   .body = adapt(state),
                   .content_type = "application/octet-stream"});
    }
  }

 private:
  void take_sessions(client::Client& client) {
    std::size_t held = 0;
    for (const auto& name : wire::decode_session_names(client.call({.target = "/v1/sessions"}).body)) {
      const auto target = "/v1/sessions/" + name + "/state";
      held += (sessions_[target] = client.call({.target = target}).body).size();
      if (held <= 256 * MiB) continue;
      fail(ErrorCode::limit_exceeded, "the shells' state is over 256 MiB", "close some sessions");
    }
  }

  std::map<std::size_t, workspace::ForkFill> mounts_;
  std::map<std::string, workspace::TreeCopy> volumes_;
  std::map<std::string, std::string> sessions_;
};

Spec spec_of_forks(Spec spec, client::Client& parent) {
  auto settings = wire::decode_settings(parent.call({.target = "/v1/settings"}).body);
  spec.env = std::move(settings.env);
  spec.init = std::move(settings.init);
  spec.pull = PullPolicy::never;
  for (auto& mount : spec.mounts) {
    if (mount.mode == MountMode::rw) mount.mode = MountMode::copy;
  }
  for (auto& port : spec.publish) port.local = 0;
  return spec;
}

}  // namespace

std::vector<Sandbox> fork(const Sandbox::State& parent, std::size_t count, const ForkOptions& options) {
  if (count < 1 || count > most_forks) {
    fail(ErrorCode::invalid_argument, "the number of forks must be from 1 to " + std::to_string(most_forks),
         "fork again for more");
  }
  const auto& host = *parent.host;
  const auto record = host.require_record(parent.container);
  auto spec = spec_of_forks(record.spec, *parent.client);
  spec.durable = options.durable;
  const Legacy legacy{parent, record.spec};

  const GatewayFolder gateway{host.folder_of(parent.container)};
  const auto plan = gateway.has_plan() ? std::optional{gateway.load()} : std::nullopt;
  if (plan) spec.policy = plan->policy;

  std::string seed;
  const auto adapt = [&](const std::string& state) {
    return plan ? with_placeholders(state, *plan, seed) : state;
  };
  Heritage heritage{.images = record.fork_images,
                    .agent = record.agent,
                    .volumes = legacy.volumes(),
                    .fill = [&](auto& client, auto& folders) { legacy.give(client, spec, folders, adapt); },
                    .gateway = plan};
  heritage.images.insert(heritage.images.begin(), commit(parent, record, ""));
  std::vector<Sandbox> forks;
  Rollback undo{[&] {
    for (auto& made : forks) host.clean_up([&] { made.stop({.force = true}); });
    host.clean_up([&] { host.engine->remove_image(heritage.images.front(), engine::Parents::keep); });
  }};
  while (forks.size() < count) {
    spec.name = parent.name.substr(0, 54) + "-" + random_hex(3);
    if (heritage.gateway) heritage.gateway->seed = seed = random_hex(32);
    forks.emplace_back(start_fork(parent.host, spec, heritage, options.stop));
  }
  undo.cancel();
  return forks;
}

}  // namespace sandboxctl::sandbox
