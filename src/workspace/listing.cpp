#include "workspace/listing.h"

#include <cstring>
#include <deque>

#include <sandboxctl/error.h>
#include <sandboxctl/units.h>

#include "base/folder.h"
#include "base/text.h"

namespace sandboxctl::workspace {
namespace {

std::string key_of(const std::string& path) { return std::string{"\0D", 2} + path + '\0'; }

// The folders of one parent come in a row, so it keeps the last parent open.
class FolderOpener {
 public:
  explicit FolderOpener(const HostTree& host) : host_(host) {}

  UniqueFd open(const std::string& path) {
    if (path.empty()) return host_.folder(path);
    if (auto outer = parent_path(path); !parent_ || outer != parent_path_) {
      parent_ = host_.folder(outer);
      parent_path_ = std::move(outer);
    }
    return parent_ ? open_folder_at(parent_.get(), last_name(path)) : UniqueFd{};
  }

 private:
  const HostTree& host_;
  std::string parent_path_;
  UniqueFd parent_;
};

}  // namespace

Listing Listing::take(const HostTree& host, const std::stop_token& stop, const Visitor& visitor) {
  Listing listing;
  // However soon it is stopped, a tree of a usual size is listed whole.
  constexpr std::size_t least_bytes = 256 * KiB;
  FolderOpener opener{host};
  for (std::deque<std::string> ahead{""}; !ahead.empty(); ahead.pop_front()) {
    const auto& path = ahead.front();
    const bool is_wanted = visitor.wants && visitor.wants(path);
    if (!is_wanted && stop.stop_requested() && listing.text_.size() > least_bytes) continue;
    UniqueFd folder;
    std::vector<FolderEntry> entries;
    try {
      folder = opener.open(path);
      if (!folder) continue;
      entries = read_folder(folder.get());
    } catch (const Error& error) {
      // Another user's folder is closed to the agent too.
      if (is_wanted && error.code() != ErrorCode::permission_denied && error.code() != ErrorCode::not_found)
        throw;
      continue;
    }
    listing.add(folder.get(), path, entries);
    if (is_wanted) visitor.visit(folder.get(), path, entries);
    for (const auto& entry : entries) {
      if (entry.is_folder && entry.name != ".git") ahead.push_back(child_path(path, entry.name));
    }
  }
  return listing;
}

void Listing::add(int folder, const std::string& path, const std::vector<FolderEntry>& entries) {
  if (!offsets_.empty()) offsets_[path] = text_.size() + key_of(path).size();
  text_.append(key_of(path)).append(std::to_string(status_of(folder).st_ino)).append("/");
  for (const auto& entry : entries) text_.append(entry.is_folder ? "d" : "f").append(entry.name).append("/");
}

std::optional<std::size_t> Listing::offset_of(const std::string& path) const {
  constexpr std::size_t max_searches = 100;
  if (++searches_ <= max_searches) {
    const auto key = key_of(path);
    const auto* found =
        static_cast<const char*>(::memmem(text_.data(), text_.size(), key.data(), key.size()));
    return found != nullptr ? std::optional{found - text_.data() + key.size()} : std::nullopt;
  }
  if (offsets_.empty()) {
    const auto fields = split(text_, '\0');
    for (std::size_t at = 1; at + 1 < fields.size(); at += 2)
      offsets_.emplace(fields[at].substr(1), fields[at + 1].data() - text_.data());
  }
  const auto found = offsets_.find(path);
  return found != offsets_.end() ? std::optional{found->second} : std::nullopt;
}

std::optional<Listing::Folder> Listing::find(const std::string& path) const {
  const auto offset = offset_of(path);
  if (!offset) return std::nullopt;
  const std::string_view record{text_.c_str() + *offset};
  const auto slash = std::min(record.find('/'), record.size());
  return Folder{record.substr(0, slash), record.substr(slash)};
}

bool Listing::is_known_new(const std::string& path) const {
  for (auto inner = path; !inner.empty(); inner = parent_path(inner)) {
    if (const auto outer = find(parent_path(inner)))
      return !contains(outer->names, "/d" + last_name(inner) + "/");
  }
  return false;
}

bool Listing::may_have_held(const HostTree& host, const std::string& path, Time started) const {
  // The nearest folder that exists has had no name removed, and was not moved here.
  auto nearest = parent_path(path);
  while (!host.folder(nearest)) nearest = parent_path(nearest);
  const bool is_untouched = change_time(status_of(host.folder(nearest).get())) <= started;
  if (is_untouched && !is_another_folder(host, nearest, started)) return false;
  return held(path).value_or(true);
}

std::optional<bool> Listing::held(const std::string& path) const {
  if (const auto folder = find(parent_path(path)))
    return contains(folder->names, "/f" + last_name(path) + "/");
  return is_known_new(parent_path(path)) ? std::optional{false} : std::nullopt;
}

std::vector<std::string> Listing::leaves_below(const std::string& path) const {
  std::vector<std::string> leaves;
  for (std::deque<std::string> ahead{path}; !ahead.empty(); ahead.pop_front()) {
    const auto folder = find(ahead.front());
    for (const auto name : split(folder ? folder->names : "", '/')) {
      if (name.empty() || is_git_path(name.substr(1))) continue;
      auto inner = child_path(ahead.front(), name.substr(1));
      if (name.starts_with('d')) {
        ahead.push_back(std::move(inner));
      } else {
        leaves.push_back(std::move(inner));
      }
    }
  }
  return leaves;
}

bool Listing::is_another_folder(const HostTree& host, const std::string& path, Time started) const {
  // A move changes the time of the folder that was moved, and of nothing in it.
  for (auto outer = path;; outer = parent_path(outer)) {
    const auto status = status_of(host.folder(outer).get());
    if (change_time(status) > started) {
      const auto listed = find(outer);
      const bool was_moved_last = status.st_ctim.tv_nsec != status.st_mtim.tv_nsec;
      if (listed ? listed->inode != std::to_string(status.st_ino) : is_known_new(outer) || was_moved_last) {
        return true;
      }
    }
    if (outer.empty()) return false;
  }
}

void Listing::complete(const HostTree& host, const std::string& path, Time started) {
  for (auto outer = path; !outer.empty(); outer = parent_path(outer)) {
    const auto folder = host.folder(outer);
    if (!folder || change_time(status_of(folder.get())) > started || find(outer)) continue;
    if (!is_another_folder(host, outer, started)) add(folder.get(), outer, read_folder(folder.get()));
  }
}

}  // namespace sandboxctl::workspace
