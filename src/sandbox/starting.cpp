#include "sandbox/starting.h"

#include <unistd.h>

#include "base/deadline.h"
#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "provision/installer.h"
#include "sandbox/gateway/admission.h"
#include "sandbox/gateway/launch.h"
#include "sandbox/labels.h"
#include "sandbox/requests.h"
#include "spec/resolve.h"
#include "wire/settings.h"

namespace sandboxctl::sandbox {

void Order::read_policy() {
  if (!spec::is_guarded(spec)) return;
  gateway = plan_for(spec);
  gateway->seed = random_hex(32);
  admit(spec, *gateway);
}

void Order::step(const std::string& name, const std::function<void()>& work) const {
  const auto began = Clock::now();
  try {
    if (!stop.stop_requested()) work();
    if (stop.stop_requested()) fail(ErrorCode::cancelled, "interrupted");
  } catch (const std::exception&) {
    const auto error = current_error();
    fail(error.code(),
         "cannot start " + in_quotes(spec.name) + " at step " + in_quotes(name) + ": " + error.what(),
         error.hint());
  }
  host->tell_time(name, began);
}

void fail_as_name_in_use(const std::string& name) {
  fail(ErrorCode::name_in_use, "the name is in use", "pick another --name, or run: sandboxctl stop " + name);
}

Starting::Starting(Order asked, std::string own_instance, Claim claim)
    : order(std::move(asked)),
      instance(std::move(own_instance)),
      folder(order.host->state.of(instance)),
      claim_(std::move(claim)) {}

// If this fails the claim stays, for a later sweep to find.
Starting::~Starting() {
  if (!claim_) return;
  const auto& host = *order.host;
  host.clean_up([&] {
    // If the reply to `create` was lost there may be a container. The name alone could be someone else's.
    const auto made = container.id.empty() ? host.engine->find(container.name) : container;
    if (made && instance_of(*made) == instance) host.engine->remove(made->id);
    host.remove_remains(instance);
  });
}

void Starting::begin_fills() {
  for (auto& tracked : workspace::tracked_mounts(order.spec, folder.mounts()))
    fills_.emplace_back(std::move(tracked));
}

std::unique_ptr<Sandbox::State> Starting::finish() {
  const auto& spec = order.spec;
  const bool is_fork = order.heritage != nullptr;
  std::unique_ptr<client::Lease> lease;
  if (order.gateway) keep_gateway_alive(order.host, container, *client);
  if (health.needs_lease) order.step("lease", [&] { lease = std::make_unique<client::Lease>(client); });
  if (is_fork || !fills_.empty()) order.step("fill", [&] { fill(); });
  if (const auto& plan = order.gateway) order.step("gateway", [&] { guard(*this, *plan); });
  if (is_fork || needs_settings(spec)) order.step("settings", [&] { send_settings(); });
  order.step("check", [&] { check_workdir(); });
  if (!spec.init.empty())
    order.step("init", [&] { client->run({.timeout = spec.start_timeout}, {.stop = order.stop}); });
  if (spec.run_entrypoint) order.step("entrypoint", [&] { run_entrypoint(); });
  if (!is_fork && !spec.tools.empty()) order.step("tools", [&] { set_up_tools(); });
  folder.save(record);
  for (const auto& warning : record.warnings) order.host->tell(EventLevel::warning, printable(warning));
  auto state = std::make_unique<Sandbox::State>(order.host, spec.name, container, client);
  state->owner = ::getpid();
  state->lease = std::move(lease);
  if (auto claim = std::exchange(claim_, std::nullopt)) state->claim.emplace(std::move(*claim));
  return state;
}

void Starting::leave_at(const std::filesystem::path& ticket) {
  check(::rename(folder.claim().c_str(), ticket.c_str()), "put a sandbox into its pool");
  claim_.reset();
}

void Starting::fill() {
  if (order.heritage != nullptr) order.heritage->fill(*client, folder.mounts());
  for (auto& fill : fills_) {
    for (const auto& line : fill.finish(*client, order.stop))
      order.host->tell(EventLevel::progress, "the copy leaves out " + line);
  }
}

void Starting::send_settings() {
  const auto& spec = order.spec;
  client->call(
      {.method = "PUT", .target = "/v1/settings", .body = encode(wire::Settings{spec.env, spec.init})});
  if (!spec.workdir.empty()) health = client->health(order.stop);
}

void Starting::check_workdir() const {
  const auto& workdir = order.spec.workdir;
  if (workdir.empty() || health.workdir == workdir) return;
  fail(ErrorCode::invalid_argument, "the agent cannot enter " + in_quotes(workdir),
       "give --workdir a folder that is open to it; one inside a mount must exist");
}

void Starting::set_up_tools() const {
  const provision::Installer installer{*client, order.host->tell, order.stop};
  for (const auto& tool : order.spec.tools) installer.set_up(tool, record.agent.gid);
}

void Starting::run_entrypoint() const {
  const auto& image = order.origin.image;
  auto argv = image.entrypoint;
  argv.insert(argv.end(), image.command.begin(), image.command.end());
  if (argv.empty()) {
    fail(ErrorCode::invalid_argument, "the image has no ENTRYPOINT or CMD", "leave out --run-entrypoint");
  }
  const wire::CommandRequest request{.kind = wire::CommandKind::exec,
                                     .argv = argv,
                                     .user = image.user.empty() ? "0" : image.user,
                                     .cwd = image.workdir.empty() ? "/" : image.workdir,
                                     .log_output = true};
  client->call(
      {.method = "POST", .target = "/v1/processes", .body = encode(request, wire::Delivery::background)});
}

}  // namespace sandboxctl::sandbox
