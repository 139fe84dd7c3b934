#include "sandbox/gateway/launch.h"

#include <poll.h>

#include <array>

#include "base/error.h"
#include "client/files.h"
#include "gateway/guest.h"
#include "gateway/io/tls.h"
#include "sandbox/gateway/audit_folder.h"
#include "sandbox/labels.h"

namespace sandboxctl::embedded {
std::string_view bridge_client();
}

namespace sandboxctl::sandbox {
namespace {

// Each of its secrets' commands may take half a minute, and ask the user.
constexpr std::chrono::minutes launch_patience{3};

std::string first_line(int fd, const std::stop_token& stop) {
  const auto stopped = make_eventfd();
  const std::stop_callback wake{stop, [&] { signal_eventfd(stopped.get()); }};
  std::array polled{pollfd{fd, POLLIN, 0}, pollfd{stopped.get(), POLLIN, 0}};
  std::array<char, 4 * KiB> buffer{};
  std::string line;
  for (const Deadline deadline{launch_patience}; !contains(line, "\n") && !deadline.passed();) {
    if (::poll(polled.data(), polled.size(), deadline.poll_timeout()) <= 0) continue;
    if (stop.stop_requested()) fail(ErrorCode::cancelled, "interrupted");
    const auto bytes = read_some(fd, buffer);
    if (!bytes) break;
    line += *bytes;
  }
  return line;
}

// It prints one line of JSON: an empty object once it serves, or an error.
void launch(const Manager::Host& host, const std::string& instance, const std::stop_token& stop) {
  const GatewayFolder folder{host.state.of(instance)};
  const auto lock = folder.lock_launch();
  if (folder.state() == "running") return;
  auto report = make_pipe();
  start_detached(host.own_process(host.find_program(), {"gateway", instance, "--json"}), report.write.get())
      .get();
  report.write.reset();
  const auto line = first_line(report.read.get(), stop);
  if (line == "{}\n") return;
  if (line.empty())
    fail(ErrorCode::start_failed, "the gateway did not start", "run: sandboxctl doctor --policy FILE");
  const auto error = wire::decode_error(line);
  fail(error.code(), error.what(), error.hint());
}

void tell_enforcement(Record& record, const wire::Enforcement& enforcement) {
  record.landlock_abi = enforcement.landlock_abi;
  const auto* const lead =
      enforcement.landlock_abi > 0 ? "Landlock leaves out " : "Landlock is not applied: ";
  for (const auto& shortfall : enforcement.shortfalls) record.warnings.push_back(lead + shortfall);
}

}  // namespace

void guard(Starting& starting, GatewayPlan plan) {
  const auto& order = starting.order;
  plan.name = order.spec.name;
  plan.container_id = starting.container.id;
  plan.token = starting.record.token;
  plan.route = starting.record.route;
  plan.audit_file = AuditFolder{order.host->state, plan.name}.new_log(starting.instance);
  const GatewayFolder folder{starting.folder};
  folder.save(plan);
  launch(*order.host, starting.instance, order.stop);

  const auto rules = plan.rules();
  const auto certificate = gateway::certificate_in(read_whole_file(folder.authority()).value_or(""));
  const auto body = encode(guard_for(rules, gateway::Placeholders{plan.seed}, certificate, order.spec));
  const auto reply =
      starting.client->call({.method = "PUT", .target = "/v1/guard", .body = body, .stop = order.stop});
  tell_enforcement(starting.record, wire::decode_enforcement(reply.body));
  if (plan.bridge) {
    client::write_file(*starting.client, "/usr/local/bin/sandboxctl-bridge",
                       client::source_of(embedded::bridge_client()), {.user = "0", .mode = 0755});
  }
  if (plan.remotes.empty()) return;
  for (const auto& provider : rules.providers)
    order.host->tell(EventLevel::progress,
                     provider.name + " is limited to " + join(provider.repositories, ", "));
}

void keep_gateway_alive(const std::shared_ptr<const Manager::Host>& host, const engine::Container& container,
                        client::Client& client) {
  const GatewayFolder folder{host->folder_of(container)};
  const auto last_failure = std::make_shared<std::atomic<Clock::time_point>>(Clock::time_point::min());
  client.before_each_call([host, folder, last_failure, instance = instance_of(container).value_or("")] {
    if (folder.state() != "stopped" || Clock::now() < last_failure->load() + std::chrono::seconds{5}) return;
    try {
      launch(*host, instance, {});
    } catch (const SandboxError&) {  // NOLINT(bugprone-empty-catch): the call itself tells that it is gone
    } catch (const Error& error) {
      *last_failure = Clock::now();
      host->tell(EventLevel::warning,
                 std::string{"the sandbox has no network, since its gateway has ended: "} + error.what());
    }
  });
}

std::string with_placeholders(std::string text, const GatewayPlan& from, const std::string& seed) {
  const auto rules = from.rules();
  for (const auto* upstream : rules.upstreams()) {
    const auto old = gateway::Placeholders{from.seed}.of(upstream->credential);
    const auto fresh = gateway::Placeholders{seed}.of(upstream->credential);
    for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + 1))
      text.replace(at, old.size(), fresh);
  }
  return text;
}

}  // namespace sandboxctl::sandbox
