#include "group/service_container.h"

#include "base/alarm.h"
#include "base/text.h"
#include "client/files.h"
#include "client/trees.h"
#include "lifecycle/snapshot.h"
#include "lifecycle/start.h"
#include "spec/resolve.h"
#include "wire/config.h"

namespace sandboxctl::group {
namespace {

constexpr auto service_hint = "check the service's command and its health check";

Duration interval_of(const backend::Healthcheck& check, bool is_starting) {
  return std::max(is_starting ? std::min(check.interval, Duration{5000}) : check.interval, Duration{10});
}

std::string restart_loop(const Restart& restart) {
  if (restart.when == Restart::When::always) return R"(while :; do "$@"; sleep 1; done)";
  const auto left = restart.maximum == 0 ? "-1" : std::to_string(restart.maximum);
  return "sandboxctl_left=" + left + R"(
    until "$@"; do
      sandboxctl_status=$?; [ $sandboxctl_left != 0 ] || exit $sandboxctl_status
      sandboxctl_left=$((sandboxctl_left - 1)); sleep 1
    done)";
}

std::string workdir_of(const Service& service, const backend::Image& image) {
  if (!service.workdir.empty()) return service.workdir;
  return image.workdir.empty() ? "/" : image.workdir;
}

// A service runs as its image says, so the agent is root and the image's accounts stay as they are.
std::unique_ptr<Sandbox::State> start_service(const std::shared_ptr<const Manager::Context>& context,
                                              Spec spec, const backend::Image& image,
                                              lifecycle::GroupMembership group, const std::stop_token& stop) {
  spec.root = spec.discard_work = spec.plain_env = true;
  // A service's variables must not open a private address, as the user's own proxy does.
  auto env = std::exchange(spec.env, {});
  spec = lifecycle::resolve(*context, spec);
  spec.env = std::move(env);
  spec::check_values(spec);
  return lifecycle::launch({.context = context,
                            .spec = std::move(spec),
                            .stop = stop,
                            .base = {.image = image, .source = image.id, .skip_agent_account = true},
                            .group = std::move(group)})
      ->finish();
}

}  // namespace

ServiceContainer::ServiceContainer(const std::shared_ptr<const Manager::Context>& context,
                                   Service its_service, backend::Image its_image, const Spec& spec,
                                   lifecycle::GroupMembership group, std::stop_token its_stop)
    : service(std::move(its_service)),
      image(std::move(its_image)),
      workdir(workdir_of(service, image)),
      stop(std::move(its_stop)),
      box_([&] {
        auto state = start_service(context, spec, image, std::move(group), stop);
        state_ = state.get();
        return state;
      }()) {
  if (workdir == wire::starting_folder) workdir = server()->health(stop).workdir;
}

std::string ServiceContainer::user_or_default(const std::string& user) const {
  if (!user.empty()) return user;
  return service.user.empty() ? image.user : service.user;
}

Result ServiceContainer::run(const Words& argv, CommandOptions options) {
  options.user = user_or_default(options.user);
  options.cwd = workdir;
  options.env.merge(Environment{service.env});
  options.max_output = std::min<std::uint64_t>(options.max_output, 64 * KiB);
  options.stop = stop;
  auto result = box_.exec(argv, options);
  throw_if_cancelled(stop);
  return result;
}

// Compose drops the image's command along with its entrypoint.
void ServiceContainer::launch() {
  launched_ = Clock::now();
  auto argv = service.entrypoint.value_or(image.entrypoint);
  const bool is_main = service.name == main_service;
  if (is_main && argv.empty() && service.command == idle_command()) return;
  std::ranges::copy(service.command.value_or(service.entrypoint ? Words{} : image.command),
                    std::back_inserter(argv));
  if (argv.empty())
    fail(ErrorCode::invalid_argument, "the service " + in_quotes(service.name) + " has no command");
  if (service.restart.when != Restart::When::never)
    argv.insert(argv.begin(), {"/bin/sh", "-c", restart_loop(service.restart), "sh"});
  process_ = box_.spawn(argv, {.user = user_or_default(""), .cwd = workdir, .env = service.env});
}

std::optional<Result> ServiceContainer::end() const {
  return process_ ? process_->info().result : std::nullopt;
}

std::string ServiceContainer::output() const {
  std::string text;
  if (!process_) return text;
  for (const auto stream : {Stream::out, Stream::err}) text += process_->read(0, {}, stream, stop).data;
  return text;
}

// Trying sooner than Docker or Harbor would could pass a database that is only setting itself up.
std::optional<std::string> ServiceContainer::await_health(const backend::Healthcheck& check,
                                                          const std::string& user) {
  const Deadline start_period{check.start_period};
  // BusyBox's wget, the usual check on Alpine, ignores no_proxy and would ask the gateway for localhost.
  auto env = service.env;
  env.emplace("http_proxy", "");
  for (std::int64_t failures = 0;;) {
    const bool is_starting = !start_period.passed();
    const auto result = run(
        check.argv,
        {.timeout = std::max(check.timeout, Duration{1}), .user = user, .env = env, .max_output = 1 * KiB});
    if (const auto ended = end(); ended && service.name != main_service) fail_as_ended(*ended);
    if (result.ok()) return std::nullopt;
    if (!is_starting && ++failures >= check.retries) {
      return "the health check of " + in_quotes(service.name) + " keeps failing: " + check.argv.back() +
             "\n" + result.text(Stream::out) + result.text(Stream::err);
    }
    pause_for(interval_of(check, is_starting), stop);
  }
}

std::optional<backend::Healthcheck> ServiceContainer::own_healthcheck() const {
  auto check = service.healthcheck.value_or(image.healthcheck);
  if (check.argv.empty()) check.argv = image.healthcheck.argv;
  return service.skips_healthcheck || check.argv.empty() ? std::nullopt : std::optional{check};
}

void ServiceContainer::await_own_health() {
  const auto check = own_healthcheck();
  if (!check || std::exchange(is_healthy_, true)) return;
  const auto first = launched_ + interval_of(*check, check->start_period.count() > 0);
  pause_for(std::chrono::ceil<Duration>(first - Clock::now()), stop);
  if (const auto why = await_health(*check)) fail(ErrorCode::start_failed, *why, service_hint);
}

void ServiceContainer::fail_as_ended(const Result& result) const {
  const auto text = output();
  fail(ErrorCode::start_failed,
       "the service " + in_quotes(service.name) + " ended with status " + std::to_string(result.exit_code) +
           "\n" + text.substr(text.size() - std::min(text.size(), 2 * KiB)),
       service_hint);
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
  for (const auto& entry : box_.list(path)) {
    throw_if_cancelled(stop);
    remove(path + "/" + entry.name);
  }
}

void ServiceContainer::remove(const std::string& path) try {
  box_.remove(path, {.recursive = true});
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

}  // namespace sandboxctl::group
