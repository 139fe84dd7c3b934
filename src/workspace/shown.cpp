#include "workspace/shown.h"

#include <algorithm>
#include <map>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/stored_rows.h"

namespace sandboxctl::workspace {
namespace {

constexpr int shown_format = 1;

struct ShownDiff {
  std::optional<std::uint64_t> actions;
  /// The selected paths, each with whether its ignored files were shown too.
  std::map<std::string, bool> covered;
  std::map<std::string, Version> versions;

  [[nodiscard]] bool covers(const Edit& edit) const {
    return std::ranges::any_of(covered, [&](const auto& one) {
      return is_at_or_below(edit.path, one.first) && (one.second || !edit.is_ignored);
    });
  }
};

// Gives an empty one if a caller has run a command since. A note that is damaged has shown nothing.
ShownDiff load_shown(const std::filesystem::path& state, std::optional<std::uint64_t> actions) try {
  ShownDiff shown;
  for (const auto& [kind, path, value] : read_rows(state / "shown", shown_format)) {
    if (kind == "actions") shown.actions = parse_integer<std::uint64_t>(value);
    if (kind == "covered") shown.covered[path] = value == "all";
    if (kind == "version") shown.versions[path] = to_version(value);
  }
  return !actions || actions == shown.actions ? shown : ShownDiff{};
} catch (const Error&) {
  return {};
}

}  // namespace

void note_shown(const std::filesystem::path& mount_state, std::optional<std::uint64_t> actions,
                const Selection& selection, const Changes& changes) {
  auto shown = load_shown(mount_state, actions);
  for (const auto& path : selection.paths.empty() ? std::vector<std::string>{""} : selection.paths)
    shown.covered[path] |= selection.all;
  for (const auto* edits : {&changes.edits, &changes.alike}) {
    for (const auto& edit : *edits) shown.versions[edit.path] = edit.guest;
  }
  RowWriter rows{shown_format};
  if (actions) rows.put("actions", "", std::to_string(*actions));
  for (const auto& [path, all] : shown.covered) rows.put("covered", path, all ? "all" : "");
  for (const auto& [path, version] : shown.versions) rows.put("version", path, to_text(version));
  replace_file(mount_state / "shown", rows.text());
}

std::vector<std::string> changed_since_shown(const std::filesystem::path& mount_state,
                                             std::optional<std::uint64_t> actions, const Changes& changes) {
  const auto shown = load_shown(mount_state, actions);
  std::vector<std::string> paths;
  for (const auto& edit : changes.edits) {
    const auto found = shown.versions.find(edit.path);
    if (found != shown.versions.end() ? found->second != edit.guest : shown.covers(edit))
      paths.push_back(edit.path);
  }
  return paths;
}

void forget_shown_if_outdated(const std::filesystem::path& mount_state,
                              std::optional<std::uint64_t> actions) {
  if (load_shown(mount_state, actions).covered.empty()) forget_shown(mount_state);
}

void forget_shown(const std::filesystem::path& mount_state) {
  std::filesystem::remove(mount_state / "shown");
}

}  // namespace sandboxctl::workspace
