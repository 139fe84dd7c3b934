#include "lifecycle/group/launch.h"

#include <sys/stat.h>
#include <unistd.h>

#include <future>
#include <list>

#include "base/alarm.h"
#include "base/text.h"
#include "lifecycle/gateway/process.h"
#include "lifecycle/group/link.h"
#include "lifecycle/group/service_command.h"

namespace sandboxctl::lifecycle {
namespace {

bool is_resumed(const StartRequest& request) {
  return request.continued && !request.continued->resumed.empty();
}

void run_commands(const Group& group, const std::vector<std::shared_ptr<client::Client>>& clients,
                  const std::stop_token& stop) {
  std::list<ServiceCommand> commands;
  std::vector<ServiceCommand*> all(clients.size());
  for (std::size_t index = 0; index < clients.size(); ++index)
    all[index] = &commands.emplace_back(group.services[index], clients[index]);
  start_commands(all, stop);
}

// Each start has a new FIFO, so that a container of an earlier one cannot hold it open. Where this fails, the
// sidecars still end with their owner, or are removed with the sandbox.
void share_pipe(const std::vector<std::unique_ptr<PendingSandbox>>& members) {
  const auto pipe = members.front()->folder.path() / wire::group_pipe_name;
  ::unlink(pipe.c_str());
  ::mkfifo(pipe.c_str(), 0600);
  for (const auto& member : members) {
    const auto link = member->folder.control_dir() / wire::group_pipe_name;
    ::unlink(link.c_str());
    std::ignore = ::link(pipe.c_str(), link.c_str());
  }
}

}  // namespace

GroupLaunch::GroupLaunch(std::optional<Group> group, std::vector<StartRequest> requests)
    : group_(std::move(group).value_or(Group{})) {
  members_.resize(requests.size());
  auto& first = requests.front();
  if (group_.services.empty()) {
    launch_member(0, std::move(first));
    return;
  }
  const bool is_new = !first.continued;
  if (is_new) first.instance = state::new_instance();
  for (auto& request : requests) {
    if (is_new) request.group.options.group = first.instance;
  }
  first.on_configured = [this] { leader().request.step("services", [this] { connect(); }); };
  launch_all(std::move(requests));
  if (!is_new) return;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    auto& service = group_.services[index];
    service.instance = member(index).instance;
    service.ports.clear();
    if (!member(index).request.spec.publish.empty())
      service.ports = leader().request.context->find_again(member(index).container).ports;
  }
  save_group(leader().folder, group_);
}

// The record of a sandbox that exists must name its new container at once.
void GroupLaunch::launch_member(std::size_t index, StartRequest request) {
  auto& pending = *(members_[index] = launch(std::move(request)));
  if (is_resumed(pending.request)) return;
  if (const auto& continued = pending.request.continued) {
    pending.record.warnings = continued->record.warnings;
    pending.folder.save(pending.record);
  }
  pending.fill();
  if (index == 0) return;
  pending.set_up();
  pending.folder.save(pending.record);
}

// Only the leader has events, which must come on the caller's thread.
void GroupLaunch::launch_all(std::vector<StartRequest> requests) {
  std::vector<std::shared_future<void>> launches;
  std::packaged_task<void()> leader_launch{[&] { launch_member(0, std::move(requests.front())); }};
  launches.emplace_back(leader_launch.get_future());
  const auto launch_sidecar = [&](std::size_t index, const std::vector<std::shared_future<void>>& earlier) {
    const auto& service = group_.services[index];
    auto& request = requests[index];
    for (const auto other : service.after) earlier[other].get();
    if (service.network_of != index) request.group.network_of = member(service.network_of).container.id;
    request.context = request.context->without_events();
    try {
      launch_member(index, std::move(request));
    } catch (const Error& error) {
      fail(error.code(), "the service " + in_quotes(service.name) + ": " + error.what(), error.hint());
    }
  };
  while (launches.size() < requests.size())
    launches.emplace_back(std::async(std::launch::async, launch_sidecar, launches.size(), launches));
  leader_launch();
  for (const auto& one : launches) one.wait();
  for (const auto& one : launches) one.get();
}

void GroupLaunch::link() {
  const auto& request = leader().request;
  std::vector<std::string> ids(members_.size());
  std::ranges::transform(members_, ids.begin(), [](const auto& one) { return one->container.id; });
  auto settings = link_services(*request.context, group_.services, ids, request.stop);
  if (members_.size() > 1) share_pipe(members_);
  for (std::size_t index = 0; index < members_.size(); ++index) {
    using Role = wire::GroupSettings::Role;
    if (members_.size() > 1) settings[index].role = index == 0 ? Role::leader : Role::follower;
    member(index).client->join_group(settings[index], request.stop);
    if (index > 0 && request.gateway && group_.services[index].is_online)
      member(index).client->apply_policy(guest_policy_of(leader().folder, member(index).request.spec, false),
                                         request.stop);
  }
}

void GroupLaunch::connect() {
  if (group_.services.empty()) return;
  const auto& request = leader().request;
  request.step("link", [&] { link(); });
  before_commands();
  std::vector<std::shared_ptr<client::Client>> clients(members_.size());
  std::ranges::transform(members_, clients.begin(), [](const auto& one) { return one->client; });
  run_commands(group_, clients, request.stop);
  after_commands();
  run_setup_commands(*leader().client, group_.at_start, request.context->emit, request.stop);
  after_start();
}

std::unique_ptr<Sandbox::State> GroupLaunch::finish() {
  leader().set_up();
  // The time limits count from when the sandbox is ready.
  for (const auto& one : members_) {
    if (!group_.services.empty() && one->request.spec.ttl) one->client->set_ttl_left(std::nullopt);
  }
  auto state = leader().hand_over();
  for (const auto& sidecar : std::span{members_}.subspan(1)) state->sidecars.push_back(sidecar->hand_over());
  return state;
}

void restart_commands(const Group& group, const std::vector<std::shared_ptr<client::Client>>& clients) {
  run_commands(group, clients, {});
  run_setup_commands(*clients.front(), group.at_start, [](EventLevel, std::string_view) {}, {});
}

void run_setup_commands(client::Client& client, const std::vector<project::SetupCommand>& commands,
                        const EventHandler& emit, const std::stop_token& stop) {
  const auto run = [&](const project::Words& argv) {
    return client.run({.kind = wire::CommandKind::exec, .argv = argv, .timeout = std::chrono::hours{1}},
                      {.max_output = 4 * KiB, .stop = stop});
  };
  for (const auto& command : commands) {
    emit(EventLevel::progress, "running the " + command.name);
    std::vector<std::future<Result>> results(command.programs.size());
    std::ranges::transform(command.programs, results.begin(),
                           [&](const auto& argv) { return std::async(std::launch::async, run, argv); });
    for (auto& future : results) {
      const auto result = future.get();
      throw_if_cancelled(stop);
      if (result.ok()) continue;
      fail(ErrorCode::start_failed,
           printable("the " + command.name + " gave status " + std::to_string(result.exit_code) + "\n" +
                     std::string{trim(result.text(Stream::out) + result.text(Stream::err))}),
           "it runs as the agent, on the sandbox's network: add --sudo if it needs root, or leave it out "
           "with --skip-key " +
               command.name);
    }
  }
}

}  // namespace sandboxctl::lifecycle
