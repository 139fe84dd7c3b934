#include "workspace/baseline.h"

#include <fcntl.h>

#include "base/atomic_file.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/stored_rows.h"

namespace sandboxctl::workspace {
namespace {

// Format 2 adds the rows `merged`, `stamp`, `emptied`, `hidden`, `applied` and `undone`. The number covers
// the file `listing` too.
constexpr int baseline_format = 2;

void take(Baseline& baseline, Row row) {
  auto& [kind, path, value] = row;
  if (kind == "started") baseline.started = parse_integer<Time>(value).value_or(0);
  if (kind == "file") baseline.file_name = path;
  if (kind == "agreed") baseline.agreed[path] = to_version(value);
  if (kind == "stamp") baseline.agreed_stamps[path] = value;
  if (kind == "intended") baseline.intended[path] = {to_version(value), to_version(value)};
  if (kind == "merged") baseline.intended[path].written = to_version(value);
  if (kind == "settled") baseline.settled[path] = parse_integer<Time>(value).value_or(0);
  if (kind == "applied") baseline.applied[path] = parse_integer<Time>(value).value_or(0);
  if (kind == "undone") baseline.undone[path] = parse_integer<Time>(value).value_or(0);
  if (kind == "emptied") baseline.emptied.insert(path);
  if (kind == "hidden") baseline.hidden.insert(path);
  if (kind == "uploaded") baseline.uploaded.emplace_hint(baseline.uploaded.end(), std::move(path), value);
}

}  // namespace

bool Baseline::hides(const std::string& path) const {
  for (auto above = path; !hidden.empty() && !above.empty(); above = parent_path(above)) {
    if (hidden.contains(above)) return true;
  }
  return false;
}

void Baseline::forget_agreed(const std::string& path) {
  agreed.erase(path);
  agreed_stamps.erase(path);
}

void Baseline::agree(const std::string& path, const Version& version, const std::string& stamp) {
  agreed[path] = version;
  agreed_stamps.erase(path);
  if (!stamp.empty()) agreed_stamps[path] = stamp;
}

Baseline fresh_baseline(const Mount& mount) {
  return {.started = now(),
          .file_name = std::filesystem::is_directory(mount.host) ? "" : mount.host.filename()};
}

Stamps stamps_of(const std::vector<tree::Entry>& entries, const Baseline& baseline) {
  Stamps stamps;
  for (const auto& entry : entries) {
    if (entry.is_leaf()) stamps[child_path(baseline.file_name, entry.path)] = entry.stamp;
  }
  return stamps;
}

void save(const Baseline& baseline, const std::filesystem::path& state) {
  RowWriter rows{baseline_format};
  rows.put("started", "", std::to_string(baseline.started));
  rows.put("file", baseline.file_name);
  for (const auto& [path, stamp] : baseline.uploaded) rows.put("uploaded", path, stamp);
  for (const auto& [path, version] : baseline.agreed) rows.put("agreed", path, to_text(version));
  for (const auto& [path, stamp] : baseline.agreed_stamps) rows.put("stamp", path, stamp);
  for (const auto& [path, intent] : baseline.intended) {
    rows.put("intended", path, to_text(intent.guest));
    if (intent.written != intent.guest) rows.put("merged", path, to_text(intent.written));
  }
  for (const auto& [path, time] : baseline.settled) rows.put("settled", path, std::to_string(time));
  for (const auto& [path, time] : baseline.applied) rows.put("applied", path, std::to_string(time));
  for (const auto& [path, time] : baseline.undone) rows.put("undone", path, std::to_string(time));
  for (const auto& path : baseline.emptied) rows.put("emptied", path);
  for (const auto& path : baseline.hidden) rows.put("hidden", path);
  replace_file(state / "listing", baseline.listing.stored());
  replace_file(state / "baseline", rows.text());
}

Baseline load_baseline(const std::filesystem::path& state) {
  auto rows = read_rows(state / "baseline", baseline_format);
  Baseline baseline{.listing = Listing{read_from_start(open_file(state / "listing", O_RDONLY).get())}};
  for (auto& row : rows) take(baseline, std::move(row));
  return baseline;
}

std::filesystem::path agreed_contents_of(const std::filesystem::path& state) { return state / "agreed"; }

}  // namespace sandboxctl::workspace
