#include "group/service_container.h"

#include "base/alarm.h"
#include "base/text.h"
#include "client/files.h"
#include "client/trees.h"
#include "lifecycle/checkpoint/restorer.h"
#include "lifecycle/snapshot.h"
#include "lifecycle/start.h"
#include "wire/config.h"

namespace sandboxctl::group {
namespace {

// A service runs as its image says, so the agent is root and the image's accounts stay as they are.
std::unique_ptr<Sandbox::State> start_service(const std::shared_ptr<const Manager::Context>& context,
                                              const backend::Image& image, ServiceStart start,
                                              const std::stop_token& stop) {
  auto& spec = start.spec;
  spec.root = spec.discard_work = spec.plain_env = true;
  auto request =
      start.restorer != nullptr
          ? start.restorer->start_request(context, spec)
          : lifecycle::StartRequest{.context = context,
                                    .spec = lifecycle::resolve_again(*context, spec),
                                    .stop = {},
                                    .base = lifecycle::BaseImage{.image = image, .source = image.id}};
  request.stop = stop;
  request.base.skip_agent_account = true;
  request.group = std::move(start.group);
  return lifecycle::launch(std::move(request))->finish();
}

}  // namespace

ServiceContainer::ServiceContainer(const std::shared_ptr<const Manager::Context>& context,
                                   project::Service its_service, const lifecycle::GroupService& planned,
                                   backend::Image its_image, ServiceStart start, std::stop_token its_stop)
    : service(std::move(its_service)),
      options(start.group.options),
      image(std::move(its_image)),
      workdir(planned.workdir),
      stop(std::move(its_stop)),
      box_([&] {
        auto state = start_service(context, image, std::move(start), stop);
        state_ = state.get();
        return state;
      }()),
      command(planned, server(), service.env) {
  // The server's default user may be another than root.
  if (command.service.user.empty()) command.service.user = "0";
  if (workdir == wire::starting_folder) command.service.workdir = workdir = server()->health(stop).workdir;
}

Result ServiceContainer::run(const Words& argv, CommandOptions how) {
  if (how.user.empty()) how.user = command.service.user;
  how.cwd = workdir;
  how.env.merge(Environment{service.env});
  how.max_output = std::min<std::uint64_t>(how.max_output, 64 * KiB);
  how.stop = stop;
  auto result = box_.exec(argv, how);
  throw_if_cancelled(stop);
  return result;
}

std::optional<std::string> ServiceContainer::await_health(const backend::Healthcheck& check,
                                                          const std::string& user) {
  const Deadline start_period{check.start_period};
  for (std::int64_t failures = 0;;) {
    const bool is_starting = !start_period.passed();
    auto why = command.try_check(check, user, stop);
    failures += is_starting ? 0 : 1;
    if (!why || (!is_starting && failures >= check.retries)) return why;
    pause_for(lifecycle::interval_of(check, is_starting), stop);
  }
}

void ServiceContainer::put(const std::string& path, const Source& stream) {
  client::write_tree(*server(), {.path = path, .mirror = true, .stop = stop}, stream);
}

void ServiceContainer::put_into(const std::string& folder, const Source& stream) {
  client::write_tree(*server(), {.path = folder + "/.", .stop = stop}, stream);
}

void ServiceContainer::write(const std::string& path, std::string_view content) {
  const auto stream = tree::encode({.mode = 0644, .size = content.size()}) + std::string{content} +
                      tree::encode({.kind = tree::Kind::end});
  put(path, client::source_of(stream));
}

void ServiceContainer::make_folder(const std::string& path) {
  put(path, client::source_of(tree::encode({.kind = tree::Kind::folder, .mode = 0777}) +
                              tree::encode({.kind = tree::Kind::end})));
}

// Not by removing it, since it may be a volume; and not by a program, which a candidate may have replaced.
void ServiceContainer::empty_folder(const std::string& path) {
  make_folder(path);
  for (const auto& entry : box_.list(path, {.user = "0"})) {
    throw_if_cancelled(stop);
    remove(path + "/" + entry.name);
  }
}

void ServiceContainer::remove(const std::string& path) try {
  box_.remove(path, {.user = "0", .recursive = true});
} catch (const FileError& error) {
  if (error.code() != ErrorCode::not_found) throw;
}

backend::Image ServiceContainer::snapshot() {
  auto made = image;
  made.id = lifecycle::commit(*state_, {}, "");
  state_->context->folder_of(state_->container).note(state::Shared::image, made.id);
  return made;
}

void ServiceContainer::adopt_image() {
  state_->context->folder_of(state_->container).note(state::Shared::image, image.id);
}

void ServiceContainer::stop_container() { state_->context->backend->stop(id()); }

Sandbox ServiceContainer::attach() const {
  return Sandbox{std::make_unique<Sandbox::State>(state_->context, state_->name, found(), server())};
}

}  // namespace sandboxctl::group
