#include "lifecycle/work/saved.h"

#include <fcntl.h>

#include <algorithm>
#include <ctime>

#include "backend/labels.h"
#include "base/atomic_file.h"
#include "base/folder.h"
#include "wire/json.h"
#include "workspace/history.h"

namespace sandboxctl::lifecycle {
namespace {

namespace fs = std::filesystem;

constexpr int count_format = 1;
constexpr auto count_file = "saved.json";
constexpr auto renamed_file = "renamed";
constexpr std::uint64_t max_saved_bytes = 10 * GiB;

}  // namespace

std::optional<WorkCount> SavedNotes::count() const try {
  const auto text = read_whole_file(folder_ / count_file);
  if (!text) return std::nullopt;
  const auto json = wire::parse_json(*text, ErrorCode::io_error);
  wire::Fields fields{json, ErrorCode::io_error};
  if (fields.integer("format") != count_format) return std::nullopt;
  return WorkCount{
      {.text = fields.text("work"), .bytes = static_cast<std::uint64_t>(fields.integer("bytes"))},
      fields.integer("since")};
} catch (const Error&) {
  return std::nullopt;
}

// The sandbox chose the sizes, so their sum may not fit.
void SavedNotes::note_count(const WorkSummary& work) const {
  const auto earlier = count();
  replace_file(folder_ / count_file, wire::dump({{"format", count_format},
                                                 {"work", printable(work.text)},
                                                 {"bytes", std::min<std::uint64_t>(work.bytes, INT64_MAX)},
                                                 {"since", earlier ? earlier->since : std::time(nullptr)}}));
}

void SavedNotes::forget_count() const { fs::remove(folder_ / count_file); }

bool SavedNotes::is_renamed() const { return fs::exists(folder_ / renamed_file); }

void SavedNotes::note_renamed() const { replace_file(folder_ / renamed_file, ""); }

std::string SavedNotes::name_with_suffix(const std::string& first_name) const {
  return workspace::HistoryOwner{first_name, folder_.filename()}.name_with_suffix();
}

std::string SavedNotes::name(const std::string& first_name) const {
  return is_renamed() ? name_with_suffix(first_name) : first_name;
}

bool may_hold_work(const state::SandboxFolder& folder) {
  if (!fs::exists(folder.mounts().states) || folder.phase() != state::Phase::active) return false;
  const auto record = folder.load();
  return !record ||
         (!record->spec.discard_work && std::ranges::any_of(record->spec.mounts, workspace::is_tracked));
}

bool has_dead_owner(const state::SandboxFolder& folder) {
  return state::OwnerLock::is_abandoned(folder.owner_lock());
}

bool has_live_owner(const state::SandboxFolder& folder) {
  return !has_dead_owner(folder) && fs::exists(folder.owner_lock());
}

std::optional<backend::Container> saved_container(const Manager::Context& context,
                                                  const std::string& instance) {
  const auto folder = context.state.of(instance);
  const auto record = may_hold_work(folder) || exists(folder.rollback_plan()) ? folder.load() : std::nullopt;
  if (!record || !context.is_engine_of(*record) || folder.is_of_another_machine()) return std::nullopt;
  const auto made = status_at(AT_FDCWD, folder.path() / "machine");
  return backend::Container{.id = record->container_id,
                            .name = backend::container_name(SavedNotes{folder}.name(record->spec.name)),
                            .state = backend::ContainerState::saved,
                            .labels = backend::make_labels(record->spec, instance, context.state.id()),
                            .created = made ? made->st_mtime : 0};
}

std::vector<backend::Container> saved_containers(const Manager::Context& context) {
  std::vector<backend::Container> all;
  for (const auto& instance : context.state.instances()) {
    if (auto one = saved_container(context, instance)) all.push_back(std::move(*one));
  }
  // Of two with one name, the newer is found first.
  std::ranges::sort(all, std::greater{}, &backend::Container::created);
  return all;
}

void describe_work(const state::SandboxFolder& folder, const backend::Container& container,
                   SandboxSummary& summary) {
  const auto record = folder.load();
  if (!record) return;
  // The label of a sandbox from a pool names the folder that the pool was filled with.
  summary.folders.clear();
  for (const auto& mount : record->spec.mounts) {
    if (workspace::is_tracked(mount)) summary.folders.push_back(mount.host);
  }
  if ((!has_ended(container) && summary.state != expired_state) || !may_hold_work(folder)) return;
  const auto count = SavedNotes{folder}.count();
  if (count && count->work.text.empty()) return;
  summary.state = saved_state;
  if (!count) return;
  summary.saved_work = count->work.text;
  summary.saved_bytes = count->work.bytes;
}

std::string explain_excess_of_saved_work(const state::StateFolder& state) {
  std::uint64_t total = 0;
  for (const auto& instance : state.instances()) {
    if (const auto count = SavedNotes{state.of(instance)}.count())
      total = std::min<std::uint64_t>(total + count->work.bytes, INT64_MAX);
  }
  if (total <= max_saved_bytes) return {};
  return "saved work takes " + format_size(total) + ", which is over " + format_size(max_saved_bytes);
}

}  // namespace sandboxctl::lifecycle
