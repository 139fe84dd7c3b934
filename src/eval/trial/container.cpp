#include "eval/trial/container.h"

#include <fcntl.h>

#include "base/rollback.h"
#include "base/text.h"
#include "client/files.h"
#include "client/trees.h"
#include "eval/task/dataset.h"
#include "eval/trial/alarm.h"
#include "sandbox/snapshot.h"
#include "sandbox/start.h"
#include "tree/unpacker.h"
#include "wire/config.h"

namespace sandboxctl::eval {
namespace {

// Counts what is written, and leaves the host's user able to read and remove it.
class Sieve final : public tree::Receiver {
 public:
  Sieve(tree::Receiver& next, Allowance& allowance, const Words& exclude)
      : next_(next), allowance_(allowance), exclude_(exclude) {}

  void on_entry(const tree::Entry& entry) override {
    if (entry.path.empty()) has_folder_on_top = entry.is_folder();
    is_passing_ = !is_excluded(entry.path);
    if (!is_passing_) return;
    const auto size = entry.kind == tree::Kind::file ? entry.size : 0;
    if (allowance_.files == 0 || size > allowance_.bytes)
      fail(ErrorCode::limit_exceeded, "it is over the quota for output, in size or in the number of files");
    --allowance_.files;
    allowance_.bytes -= size;
    auto tamed = entry;
    tamed.mode = (entry.mode & 0755U) | (entry.is_folder() ? 0700U : 0600U);
    next_.on_entry(tamed);
  }
  void on_content(std::string_view bytes) override {
    if (is_passing_) next_.on_content(bytes);
  }
  void on_file_end() override {
    if (is_passing_) next_.on_file_end();
  }

  bool has_folder_on_top = false;

 private:
  // As in tar, a pattern can match any run of names.
  [[nodiscard]] bool is_excluded(const std::string& path) const {
    return !path.empty() && std::ranges::any_of(exclude_, [&](const std::string& pattern) {
      return matches_any({"*/" + pattern + "/*", pattern + "/*"}, "./" + path + "/");
    });
  }

  tree::Receiver& next_;
  Allowance& allowance_;
  const Words& exclude_;
  bool is_passing_ = false;
};

Duration interval_of(const engine::Healthcheck& check, bool is_starting) {
  return std::max(is_starting ? std::min(check.interval, Duration{5000}) : check.interval, Duration{10});
}

std::string workdir_of(const Service& service, const engine::Image& image) {
  if (!service.workdir.empty()) return service.workdir;
  return image.workdir.empty() ? "/" : image.workdir;
}

}  // namespace

Container::Container(const std::shared_ptr<const Manager::Host>& host, Service its_service,
                     engine::Image its_image, const Spec& spec, sandbox::Company company,
                     std::stop_token its_stop)
    : service(std::move(its_service)),
      image(std::move(its_image)),
      workdir(workdir_of(service, image)),
      stop(std::move(its_stop)),
      box_([&] {
        auto state = sandbox::start_as_is(host, spec, image, std::move(company), stop);
        state_ = state.get();
        return state;
      }()) {
  if (workdir == wire::starting_folder) workdir = server()->health(stop).workdir;
}

std::string Container::user_or_default(const std::string& user) const {
  if (!user.empty()) return user;
  return service.user.empty() ? image.user : service.user;
}

Result Container::run(const Words& argv, CommandOptions options) {
  options.user = user_or_default(options.user);
  options.cwd = workdir;
  options.env.merge(Environment{service.env});
  options.max_output = std::min<std::uint64_t>(options.max_output, 64 * KiB);
  options.stop = stop;
  auto result = box_.exec(argv, options);
  heed(stop);
  return result;
}

// A root candidate can keep the server from timing it out, so the host keeps the time too.
Result Container::run_logged(const std::string& line, const Phase& phase, const std::string& log) {
  const Alarm alarm{stop,
                    phase.timeout ? std::optional{*phase.timeout + std::chrono::seconds{30}} : std::nullopt};
  const auto outer = std::exchange(stop, alarm.token());
  const Rollback restore{[&] { stop = outer; }};
  try {
    return run({"bash", "-c", "(" + line + ") >" + log + " 2>&1"},
               {.timeout = phase.timeout, .user = phase.user, .env = phase.env});
  } catch (const Error&) {
    if (!alarm.has_rung()) throw;
    return {.outcome = Outcome::timed_out};
  }
}

// Compose drops the image's command along with its entrypoint.
void Container::launch() {
  launched_ = Clock::now();
  auto argv = service.entrypoint.value_or(image.entrypoint);
  const bool is_main = service.name == main_service;
  if (is_main && argv.empty() && service.command == idle_command()) return;
  std::ranges::copy(service.command.value_or(service.entrypoint ? Words{} : image.command),
                    std::back_inserter(argv));
  if (argv.empty())
    fail(ErrorCode::invalid_argument, "the service " + in_quotes(service.name) + " has no command");
  if (service.restart != Service::Restart::never) {
    const auto* const loop = service.restart == Service::Restart::always
                                 ? R"(while :; do "$@"; sleep 1; done)"
                                 : R"(until "$@"; do sleep 1; done)";
    argv.insert(argv.begin(), {"/bin/sh", "-c", loop, "sh"});
  }
  process_ = box_.spawn(argv, {.user = user_or_default(""), .cwd = workdir, .env = service.env});
}

std::optional<Result> Container::end() const { return process_ ? process_->info().result : std::nullopt; }

std::string Container::output() const {
  std::string text;
  if (!process_) return text;
  for (const auto stream : {Stream::out, Stream::err}) text += process_->read(0, {}, stream, stop).data;
  return text;
}

// Trying sooner than Docker or Harbor would could pass a database that is only setting itself up.
void Container::await_health(const engine::Healthcheck& check, Fault fault, const std::string& user) {
  const Deadline start_period{check.start_period};
  for (std::int64_t failures = 0;;) {
    const bool is_starting = !start_period.passed();
    const auto result = run(
        check.argv, {.timeout = std::max(check.timeout, Duration{1}), .user = user, .max_output = 1 * KiB});
    if (const auto ended = end(); ended && service.name != main_service) fail_as_ended(*ended);
    if (result.ok()) return;
    if (!is_starting && ++failures >= check.retries) {
      throw Failure{fault, "the health check of " + in_quotes(service.name) +
                               " keeps failing: " + check.argv.back() + "\n" + result.out + result.err};
    }
    pause_for(interval_of(check, is_starting), stop);
  }
}

void Container::await_own_health() {
  auto check = service.healthcheck.value_or(image.healthcheck);
  if (check.argv.empty()) check.argv = image.healthcheck.argv;
  if (service.skips_healthcheck || check.argv.empty() || std::exchange(is_healthy_, true)) return;
  const auto first = launched_ + interval_of(check, check.start_period.count() > 0);
  pause_for(std::chrono::ceil<Duration>(first - Clock::now()), stop);
  await_health(check, Fault::runtime);
}

void Container::fail_as_ended(const Result& result) const {
  const auto text = output();
  throw Failure{Fault::runtime, "the service " + in_quotes(service.name) + " ended with status " +
                                    std::to_string(result.exit_code) + "\n" +
                                    text.substr(text.size() - std::min(text.size(), 2 * KiB))};
}

void Container::put(const std::string& path, const Source& stream) {
  client::write_tree(*server(), {.path = path, .mirror = true, .stop = stop}, stream);
}

void Container::put_into(const std::string& folder, const Source& stream) {
  client::write_tree(*server(), {.path = folder + "/.", .stop = stop}, stream);
}

void Container::write(const std::string& path, std::string_view content) {
  const auto stream = tree::encode({.mode = 0644, .size = content.size()}) + std::string{content} +
                      tree::encode({.kind = tree::Kind::end});
  put(path, client::source_of(stream));
}

void Container::make_folder(const std::string& path) {
  put(path, client::source_of(tree::encode({.kind = tree::Kind::folder, .mode = 0777}) +
                              tree::encode({.kind = tree::Kind::end})));
}

// Not by removing it, since it may be a volume; and not by a program, which a candidate may have replaced.
void Container::empty_folder(const std::string& path) {
  make_folder(path);
  for (const auto& entry : box_.list(path)) {
    heed(stop);
    remove(path + "/" + entry.name);
  }
}

void Container::remove(const std::string& path) try {
  box_.remove(path, {.recursive = true});
} catch (const FileError& error) {
  if (error.code() != ErrorCode::not_found) throw;
}

bool Container::fetch(const std::string& path, const fs::path& host, Allowance& allowance,
                      const Words& exclude) {
  fs::create_directories(host.parent_path());
  tree::Unpacker unpacker{{open_file(host.parent_path(), O_PATH | O_DIRECTORY), host.filename()},
                          {.confine_links = true}};
  Sieve sieve{unpacker, allowance, exclude};
  client::read_tree(*server(), {.path = absolute(path), .follow_link = true, .stop = stop}, sieve);
  try {
    unpacker.finish();
  } catch (const FileError& error) {
    if (error.code() != ErrorCode::permission_denied) throw;
    state_->host->tell(EventLevel::warning, path + ": " + error.what());
  }
  return sieve.has_folder_on_top;
}

engine::Image Container::snapshot() {
  auto made = image;
  made.id = sandbox::commit(*state_, {}, "");
  state_->host->folder_of(state_->container).note(sandbox::Shared::image, made.id);
  return made;
}

void Container::adopt_image() {
  state_->host->folder_of(state_->container).note(sandbox::Shared::image, image.id);
}

void Container::halt() { state_->host->engine->halt(id()); }

}  // namespace sandboxctl::eval
