#include "lifecycle/gateway/process.h"

#include <poll.h>

#include <array>

#include "backend/labels.h"
#include "base/alarm.h"
#include "base/error.h"
#include "client/files.h"
#include "lifecycle/gateway/audit_folder.h"
#include "lifecycle/group/link.h"
#include "policy/guest.h"

namespace sandboxctl::embedded {
std::string_view bridge_client();
}

namespace sandboxctl::lifecycle {
namespace {

// Each of its secrets' commands may take half a minute, and ask the user.
constexpr std::chrono::minutes launch_timeout{3};

std::string first_line(int fd, const std::stop_token& stop) {
  const auto stopped = make_eventfd();
  const std::stop_callback wake{stop, [&] { signal_eventfd(stopped.get()); }};
  std::array polled{pollfd{fd, POLLIN, 0}, pollfd{stopped.get(), POLLIN, 0}};
  std::array<char, 4 * KiB> buffer{};
  std::string line;
  for (const Deadline deadline{launch_timeout}; !contains(line, "\n") && !deadline.passed();) {
    if (::poll(polled.data(), polled.size(), deadline.poll_timeout()) <= 0) continue;
    throw_if_cancelled(stop);
    const auto bytes = read_some(fd, buffer);
    if (!bytes) break;
    line += *bytes;
  }
  return line;
}

// It prints one line of JSON: an empty object once it serves, or an error.
void launch_gateway_process(const Manager::Context& context, const std::string& instance,
                            const std::stop_token& stop) {
  const GatewayFolder folder{context.state.of(instance)};
  const auto lock = folder.lock_launch();
  if (folder.state() == "running") return;
  auto report = make_pipe();
  start_detached(context.own_process(context.find_program(), {"gateway", instance, "--json"}),
                 report.write.get())
      .get();
  report.write.reset();
  const auto line = first_line(report.read.get(), stop);
  if (line == "{}\n") return;
  if (line.empty())
    fail(ErrorCode::start_failed, "the gateway did not start", "run: sandboxctl doctor --policy FILE");
  const auto error = wire::decode_error(line);
  fail(error.code(), error.what(), error.hint());
}

void record_enforcement(state::Record& record, const wire::Enforcement& enforcement) {
  record.landlock_abi = enforcement.landlock_abi;
  const auto* const lead =
      enforcement.landlock_abi > 0 ? "Landlock leaves out " : "Landlock is not applied: ";
  for (const auto& shortfall : enforcement.shortfalls) record.warnings.push_back(lead + shortfall);
}

}  // namespace

wire::GuestPolicy guest_policy_of(const state::SandboxFolder& sandbox, const Spec& spec, bool is_for_agent) {
  const GatewayFolder folder{sandbox};
  const auto plan = folder.load();
  const auto certificate = policy::certificate_in(read_whole_file(folder.authority()).value_or(""));
  auto guest_policy = guest_policy_for(plan.rules(), policy::Placeholders{plan.seed}, certificate, spec);
  if (const auto group = load_group(sandbox)) bypass_proxy_for(guest_policy, group->host_names());
  if (!is_for_agent) guest_policy.confinement.reset();
  return guest_policy;
}

void apply_policy(PendingSandbox& pending, GatewayPlan plan) {
  const auto& request = pending.request;
  if (plan.audit_file.empty()) plan.name = request.spec.name;
  plan.container_id = pending.container.id;
  plan.token = pending.record.token;
  plan.route = pending.record.route;
  if (plan.audit_file.empty())
    plan.audit_file = AuditFolder{request.context->state, plan.name}.new_log(pending.instance);
  const GatewayFolder folder{pending.folder};
  folder.save(plan);
  launch_gateway_process(*request.context, pending.instance, request.stop);

  const auto guest_policy = guest_policy_of(pending.folder, request.spec, true);
  record_enforcement(pending.record, pending.client->apply_policy(guest_policy, request.stop));
  if (plan.bridge) {
    client::write_file(*pending.client, "/usr/local/bin/sandboxctl-bridge",
                       client::source_of(embedded::bridge_client()), {.user = "0", .mode = 0755});
  }
  if (plan.remotes.empty()) return;
  for (const auto& provider : plan.rules().providers)
    request.context->emit(EventLevel::progress,
                          provider.name + " is limited to " + join(provider.repositories, ", "));
}

void keep_gateway_alive(const std::shared_ptr<const Manager::Context>& context,
                        const backend::Container& container, client::Client& client) {
  const GatewayFolder folder{context->folder_of(container)};
  const auto last_failure = std::make_shared<std::atomic<Clock::time_point>>(Clock::time_point::min());
  client.before_each_call([context, folder, last_failure, instance = instance_of(container).value_or("")] {
    if (folder.state() != "stopped" || Clock::now() < last_failure->load() + std::chrono::seconds{5}) return;
    try {
      launch_gateway_process(*context, instance, {});
    } catch (const SandboxError&) {  // NOLINT(bugprone-empty-catch): the call itself tells that it is gone
    } catch (const Error& error) {
      *last_failure = Clock::now();
      context->emit(EventLevel::warning,
                    std::string{"the sandbox has no network, since its gateway has ended: "} + error.what());
    }
  });
}

void await_end_of_gateway(const state::SandboxFolder& folder) {
  poll_until(Deadline{std::chrono::seconds{30}},
             [gateway = GatewayFolder{folder}] { return gateway.state() != "running"; });
}

std::string logs_of(const Manager::Context& context, const backend::Container& container) {
  return GatewayFolder{context.folder_of(container)}.read_log() +
         context.backend->logs(context.current_id(container));
}

std::string with_placeholders(std::string text, const GatewayPlan& from, const std::string& seed) {
  const auto rules = from.rules();
  for (const auto* upstream : rules.upstreams()) {
    const auto old = policy::Placeholders{from.seed}.of(upstream->credential);
    const auto fresh = policy::Placeholders{seed}.of(upstream->credential);
    for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + 1))
      text.replace(at, old.size(), fresh);
  }
  return text;
}

}  // namespace sandboxctl::lifecycle
