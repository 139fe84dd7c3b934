#include "lifecycle/pool/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "backend/labels.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "lifecycle/pool/key.h"
#include "wire/json.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

constexpr int plan_format = 1;
constexpr auto plan_name = "plan.json";

PerDistribution read_lists(wire::Fields fields) {
  PerDistribution lists;
  for (const auto& id : fields.keys()) lists[id] = fields.texts(id);
  return lists;
}

wire::Json installation_json(const std::optional<Installation>& installation) {
  if (!installation) return nullptr;
  wire::Json json{{"packages", installation->packages}, {"sudo", installation->sudo}};
  for (const auto& tool : installation->tools) {
    json["tools"].push_back({{"name", tool.name},
                             {"packages", tool.packages},
                             {"install", tool.install},
                             {"verify", tool.verify}});
  }
  return json;
}

Installation read_installation(wire::Fields fields) {
  Installation installation{.packages = fields.texts("packages"), .sudo = fields.flag("sudo")};
  for (auto& one : fields.objects("tools")) {
    auto& tool = installation.tools.emplace_back(Tool{.name = one.text("name")});
    tool.packages = read_lists(one.object("packages"));
    tool.install = read_lists(one.object("install"));
    tool.verify = read_lists(one.object("verify"));
  }
  return installation;
}

std::optional<PoolPlan> read_plan(wire::Fields fields) {
  auto record = state::decode_record(fields.text("record"));
  if (fields.integer("format") != plan_format || !record) return std::nullopt;
  record->spec.pull = parse_pull_policy(fields.text("pull", "missing"));
  return PoolPlan{
      .size = static_cast<std::size_t>(fields.integer("size")),
      .max_wait = std::chrono::milliseconds{fields.integer("max_wait_ms")},
      .program = fields.text("program"),
      .version = fields.text("version"),
      .place = fields.text("place"),
      .shape = fields.text("shape"),
      .spec = record->spec,
      .base = {.image = backend::Image{.id = fields.text("image")},
               .source = fields.text("source"),
               .agent = record->agent,
               .is_prepared = fields.flag("is_prepared"),
               .missing = fields.has("missing") ? std::optional{read_installation(fields.object("missing"))}
                                                : std::nullopt}};
}

}  // namespace

void update_plan(PoolPlan& plan, const StartRequest& request) {
  plan.shape = fixed_settings_digest(request.spec);
  plan.spec = waiting_spec(request.spec);
  plan.base = request.base;
  // The tag may move.
  if (!plan.base.is_prepared) plan.base.source = plan.base.image.id;
}

PoolFolder::PoolFolder(const state::StateFolder& state, std::string id)
    : id_(std::move(id)), path_(state.path_of_pool(id_)) {}

std::vector<std::string> PoolFolder::waiting() const {
  std::vector<std::string> instances;
  std::error_code drained;
  for (const auto& entry : fs::directory_iterator{path_, drained}) {
    if (state::is_instance(entry.path().filename().native())) instances.push_back(entry.path().filename());
  }
  return instances;
}

void PoolFolder::save(const PoolPlan& plan) const {
  replace_file(path_ / plan_name,
               wire::dump({{"format", plan_format},
                           {"size", plan.size},
                           {"max_wait_ms", plan.max_wait.count()},
                           {"program", plan.program},
                           {"version", plan.version},
                           {"place", plan.place},
                           {"shape", plan.shape},
                           {"record", encode(state::Record{.spec = plan.spec, .agent = plan.base.agent})},
                           {"image", plan.base.image.id},
                           {"source", plan.base.source},
                           {"is_prepared", plan.base.is_prepared},
                           {"pull", to_string(plan.spec.pull)},
                           {"missing", installation_json(plan.base.missing)}}));
}

std::optional<PoolPlan> PoolFolder::load() const {
  try {
    const auto json = wire::parse_json(read_whole_file(path_ / plan_name).value_or(""), ErrorCode::io_error);
    return read_plan({json, ErrorCode::io_error});
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool PoolFolder::has_plan() const { return fs::exists(path_ / plan_name); }

void PoolFolder::drop_plan() const { fs::remove(path_ / plan_name); }

std::string PoolFolder::problem() const { return read_whole_file(path_ / "problem").value_or(""); }

void PoolFolder::note_problem(const std::string& text) const { replace_file(path_ / "problem", text); }

UninheritedFd PoolFolder::lock() const {
  UninheritedFd folder{UniqueFd{::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)}};
  if (folder) check(TEMP_FAILURE_RETRY(::flock(folder.get(), LOCK_EX)), "lock the pool");
  return folder;
}

UninheritedFd PoolFolder::lock_unless_queued() const {
  const UninheritedFd queue{
      UniqueFd{::open((path_ / "queue").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)}};
  if (!queue || ::flock(queue.get(), LOCK_EX | LOCK_NB) < 0) return UninheritedFd{{}};
  return lock();
}

// Under another name, so that a late refill or renewal finds no folder to write to.
void PoolFolder::remove() const {
  const fs::path doomed = path_.string() + ".drained";
  std::error_code removed_by_another;
  fs::remove_all(doomed, removed_by_another);
  fs::rename(path_, doomed, removed_by_another);
  fs::remove_all(doomed, removed_by_another);
  fs::remove(owner_lock());
}

}  // namespace sandboxctl::lifecycle
