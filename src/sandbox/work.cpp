#include "sandbox/work.h"

#include <algorithm>

#include "base/draft.h"
#include "base/rollback.h"
#include "base/text.h"
#include "engine/cluster.h"
#include "sandbox/keeper.h"
#include "sandbox/labels.h"

namespace sandboxctl::sandbox {

Work::Work(const Manager::Host& host, engine::Container container)
    : host_(host), container_(std::move(container)), name_(describe(container_).name) {
  require_known_format(container_);
  if (!has_tracked_mounts(container_)) return;
  require_known_protocol(container_);
  record_ = host.require_record(container_);
  lock_ = host.folder_of(container_).lock();
  tracked_ = workspace::tracked_mounts(record_.spec, host.folder_of(container_).mounts());
}

Work::~Work() {
  try {
    if (was_revived_) host_.engine->halt(container_.id);
  } catch (const std::exception& error) {
    host_.tell(EventLevel::warning, in_quotes(name_) + " is left running: " + error.what());
  }
}

client::Client& Work::client() {
  if (client_) return *client_;
  container_ = host_.find_again(container_);
  if (container_.state == "paused") {
    fail(ErrorCode::sandbox_dead, "the sandbox " + in_quotes(name_) + " is paused",
         "run: docker unpause " + container_.name);
  }
  if (container_.state == "running" && !is_keeper(container_)) {
    client_ = host_.connect(container_, record_);
  } else if (auto* cluster = host_.engine->cluster()) {
    fail(ErrorCode::sandbox_dead,
         "the files of " + in_quotes(name_) + " are lost: " + cluster->explain_silence(container_.id),
         "remove it with: sandboxctl stop " + name_);
  } else {
    revive();
  }
  return *client_;
}

// Only the server can read all that root inside may have left, and a copy's volume.
void Work::revive() {
  const auto folders = host_.folder_of(container_).mounts();
  const Rollback unstage{[&] { workspace::clear_stage(folders.stage); }};
  workspace::attach(record_.spec, record_.agent, folders);
  if (is_keeper(container_)) {
    wake_keeper(host_, container_, record_);
  } else {
    host_.engine->start(container_.id);
  }
  was_revived_ = true;
  client_ = host_.connect(container_, {.route = Route::tunnel});
  poll_until(Deadline{record_.spec.start_timeout}, [&] {
    try {
      return client_->health().ready;
    } catch (const SandboxError&) {
      return host_.find_again(container_).state != "running";
    }
  });
}

workspace::Overview Work::find(const Selection& selection) {
  if (tracked_.empty()) {
    fail(ErrorCode::unsupported, "the sandbox " + in_quotes(name_) + " has no cow or copy mount",
         "start one with --mount DIR; what is written to an rw mount is on the host already");
  }
  return {client(), tracked_, selection};
}

Diff Work::diff(const DiffOptions& options) { return find(options.select).describe(options.detail); }

Diff Work::apply(const ApplyOptions& options) {
  auto overview = find(options.select);
  overview.require_applicable(options.force);
  if (!options.dry_run) overview.apply();
  return overview.describe(Detail::names);
}

std::vector<workspace::NewCommits> Work::new_commits() {
  std::vector<workspace::NewCommits> all;
  for (const auto& tracked : tracked_) {
    if (auto commits = workspace::NewCommits::find(client(), tracked)) all.push_back(std::move(*commits));
  }
  return all;
}

std::vector<FetchedRef> Work::fetch() {
  // A sandbox's name may have dots where a ref may not.
  auto folder = name_;
  std::ranges::replace(folder, '.', '-');
  std::vector<FetchedRef> fetched;
  for (const auto& commits : new_commits()) {
    std::ranges::move(commits.fetch("refs/sandboxctl/" + folder + "/"), std::back_inserter(fetched));
  }
  return fetched;
}

SavedWork Work::save() {
  SavedWork saved;
  if (tracked_.empty()) return saved;
  const auto path = [&](const std::string& ending) {
    return host_.state.folder_for_saved_work() /
           (name_ + "-" + instance_of(container_).value_or("") + ending);
  };
  if (const auto changes = diff({}); !changes.changes.empty()) {
    saved = {.patch = path(".patch"), .root = changes.root};
    replace_file(saved.patch, changes.patch());
  }
  for (const auto& commits : new_commits()) {
    commits.save_bundle(
        saved.bundles.emplace_back(path("-" + std::to_string(saved.bundles.size() + 1) + ".bundle")));
  }
  return saved;
}

std::string Work::describe_unsaved() {
  if (tracked_.empty()) return {};
  std::vector<std::string> parts;
  if (const auto count = diff({.detail = Detail::names}).changes.size(); count > 0) {
    parts.push_back(std::to_string(count) + (count == 1 ? " unapplied change" : " unapplied changes"));
  }
  for (const auto& commits : new_commits()) {
    parts.push_back("unfetched commits on " + join(commits.names(), ", ").substr(0, 200));
  }
  return join(parts, " and ");
}

std::string describe_unsaved(const Manager::Host& host, const engine::Container& container) {
  const auto holder = has_tracked_mounts(container) ? host.find_work(container) : std::nullopt;
  if (!holder || (instance_of(container) && host.folder_of(container).is_of_unfinished_start())) return {};
  if (!host.has_keepers() && holder->state != "running") return {};
  return Work{host, *holder}.describe_unsaved();
}

void stop(const Manager::Host& host, const engine::Container& container, const StopOptions& options) {
  const auto name = describe(container).name;
  const auto drop = "drop it with 'sandboxctl stop --force " + name + "'";
  std::string unsaved;
  try {
    if (!options.force) unsaved = describe_unsaved(host, container);
  } catch (const Error& error) {
    fail(error.code(), "cannot tell whether " + in_quotes(name) + " has unsaved work: " + error.what(),
         std::string{error.hint()} + (*error.hint() != '\0' ? "; or " : "") + drop);
  }
  if (!unsaved.empty()) {
    fail(ErrorCode::unsaved_work, in_quotes(name) + " has " + unsaved,
         "keep the work with 'sandboxctl " +
             std::string{unsaved.starts_with("unfetched") ? "fetch " : "apply "} + name + "', or " + drop);
  }
  const auto began = Clock::now();
  host.remove(container);
  host.tell_time("remove", began);
}

}  // namespace sandboxctl::sandbox
