#include "workspace/start/content_scan.h"

#include <fcntl.h>

#include <deque>
#include <memory>
#include <set>
#include <span>

#include <sandboxctl/error.h>
#include <sandboxctl/units.h>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/ignore.h"
#include "workspace/start/content_file.h"
#include "workspace/start/file_copies.h"
#include "workspace/start/late_scan.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::uint64_t largest_copied_file = 16 * MiB;
constexpr std::uint64_t largest_ignored_file = MiB;
constexpr std::uint64_t max_copied_bytes = 1024 * MiB;

// The search for untracked files does this much however soon the container is ready.
constexpr std::size_t least_names_seen = 10'000;
constexpr std::size_t least_copied_files = 5'000;
constexpr std::uint64_t least_copied_bytes = 64 * MiB;

// The ignore files that count in a folder, the nearest first.
struct IgnoreChain {
  std::string folder;
  IgnoreFile file;
  std::shared_ptr<const IgnoreChain> outer;

  [[nodiscard]] bool ignores(std::string_view path, bool is_folder) const {
    const auto verdict = file.verdict(path.substr(folder.empty() ? 0 : folder.size() + 1), is_folder);
    return verdict ? *verdict : outer && outer->ignores(path, is_folder);
  }
};

struct FolderToScan {
  std::string path;
  /// The top of its repository, and that one's index. There is none outside a repository.
  std::string top;
  const IndexFile* index;
  std::shared_ptr<const IgnoreChain> rules;
};

// What cannot be read stays unknown.
void unless_unreadable(const auto& step) {
  try {
    step();
  } catch (const FileError& error) {
    if (error.code() == ErrorCode::no_space) throw;
  }
}

class ContentScan {
 public:
  ContentScan(const Tracked& tracked, Time started, const std::stop_token& enough)
      : tracked_(tracked), started_(started), enough_(enough), writer_(tracked.state) {}

  void scan_single_file() {
    const auto& file = tracked_.mount.host;
    copy(open_file(file.parent_path(), O_PATH).get(), file.filename(), largest_copied_file);
    writer_.flush();
  }

  // Tracked files come first, since the user and the agent are most likely to both change those.
  void scan_folder(const std::vector<StartRepository>& repositories, const Indexes& indexes) {
    const HostTree host{tracked_.mount.host};
    if (repositories.empty() || !repositories.front().path.empty())
      ahead_.push_back({"", "", nullptr, std::make_shared<IgnoreChain>()});
    for (const auto& repository : repositories) {
      tops_.insert(repository.path);
      if (const auto index = indexes.find(repository.path); index != indexes.end())
        unless_unreadable([&] { scan_tracked(host, repository, index->second); });
    }
    pass_ = {};
    while (!ahead_.empty() || !last_.empty()) {
      auto& queue = ahead_.empty() ? last_ : ahead_;
      const auto folder = std::move(queue.front());
      queue.pop_front();
      if (!goes_on()) break;
      unless_unreadable([&] { scan_untracked(host, folder); });
    }
    writer_.flush();
  }

 private:
  bool goes_on() {
    const bool has_done_least = ++pass_.names > least_names_seen || pass_.files >= least_copied_files ||
                                pass_.bytes >= least_copied_bytes;
    return !has_done_least || (!is_large_ && !enough_.stop_requested());
  }

  void copy(int folder, const std::string& path, std::uint64_t largest) {
    const auto name = last_name(path);
    const auto before = status_at(folder, name);
    if (!before || git_mode(before->st_mode) == 0 || change_time(*before) > started_) return;
    const auto size = static_cast<std::uint64_t>(before->st_size);
    if (size > largest || size > max_copied_bytes - bytes_) return;
    const auto file = open_regular_at(folder, name);
    auto content = file ? read_from_start(file.get(), size) : read_link_at(folder, name);
    const auto after = status_at(folder, name);
    if (!after || after->st_ino != before->st_ino || change_time(*after) != change_time(*before)) return;
    writer_.add(path, {git_mode(before->st_mode), std::move(content)});
    ++pass_.files;
    pass_.bytes += size;
    bytes_ += size;
  }

  // An agent may once have written the index.
  [[nodiscard]] UniqueFd folder_of_entry(const HostTree& host, const std::string& path) const {
    UniqueFd folder;
    if (!contains("/" + path + "/", "/../") && !tracked_.covers(path))
      unless_unreadable([&] { folder = host.folder(path); });
    return folder;
  }

  void scan_tracked(const HostTree& host, const StartRepository& repository, const IndexFile& index) {
    const IgnoreFile excludes{read_whole_file(repository.snapshot / "info/exclude").value_or("")};
    ahead_.push_back({repository.path, repository.path, &index,
                      std::make_shared<IgnoreChain>(IgnoreChain{repository.path, excludes, nullptr})});
    auto marks = index_mark(index.bytes());
    const auto max_entries = needs_late_scan(repository) ? 0 : index.entries().size();
    is_large_ |= max_entries < index.entries().size();
    std::optional<std::string_view> parent;
    UniqueFd folder;
    for (const auto& entry : std::span{index.entries()}.first(max_entries)) {
      const auto name_at = entry.path.rfind('/') + 1;
      if (const auto own = std::string_view{entry.path}.substr(0, name_at); own != parent) {
        parent = own;
        folder = folder_of_entry(host, child_path(repository.path, parent_path(entry.path)));
      }
      struct stat status{};
      const bool exists =
          ::fstatat(folder.get(), entry.path.c_str() + name_at, &status, AT_SYMLINK_NOFOLLOW) == 0;
      const bool is_clean = exists && index.vouches_for(entry, status) && change_time(status) <= started_;
      marks += is_clean ? '1' : '0';
      if (exists && !is_clean)
        unless_unreadable(
            [&] { copy(folder.get(), child_path(repository.path, entry.path), largest_copied_file); });
    }
    writer_.add(repository.path, {ContentRecord::clean_entries, std::move(marks)});
  }

  void scan_untracked(const HostTree& host, FolderToScan here) {
    // This is asked so late because most of a large tree's queue is never reached.
    if (here.path != here.top &&
        is_mount_point(host.folder(parent_path(here.path)).get(), last_name(here.path)))
      return;
    const auto folder = host.folder(here.path);
    if (!folder) return;
    if (const auto text = read_below(folder.get(), ".gitignore"))
      here.rules = std::make_shared<IgnoreChain>(IgnoreChain{here.path, IgnoreFile{*text}, here.rules});
    for (const auto& entry : read_folder(folder.get())) {
      if (!goes_on()) return;
      const auto path = child_path(here.path, entry.name);
      if (entry.name == ".git" || tracked_.covers(path)) continue;
      if (entry.is_folder) {
        if (!tops_.contains(path)) queue_folder(here, path);
      } else if (here.index == nullptr) {
        unless_unreadable([&] { copy(folder.get(), path, largest_copied_file); });
      } else if (here.index->find(
                     std::string_view{path}.substr(here.top.empty() ? 0 : here.top.size() + 1)) == nullptr) {
        const auto largest = here.rules->ignores(path, false) ? largest_ignored_file : largest_copied_file;
        unless_unreadable([&] { copy(folder.get(), path, largest); });
      }
    }
  }

  // Outside a repository an ignored folder is copied too, but last.
  void queue_folder(const FolderToScan& parent, const std::string& path) {
    const bool is_ignored = parent.rules->ignores(path, true);
    if (is_ignored && parent.index != nullptr) return;
    (is_ignored ? last_ : ahead_).push_back({path, parent.top, parent.index, parent.rules});
  }

  struct Pass {
    std::size_t names = 0, files = 0;
    std::uint64_t bytes = 0;
  };

  const Tracked& tracked_;
  Time started_;
  const std::stop_token& enough_;
  ContentWriter writer_;
  Pass pass_;
  std::uint64_t bytes_ = 0;
  /// A full search would take the processor from the engine for the whole start.
  bool is_large_ = false;
  std::set<std::string> tops_;
  std::deque<FolderToScan> ahead_, last_;
};

}  // namespace

void record_start_content(const Tracked& tracked, const std::vector<StartRepository>& repositories,
                          const Indexes& indexes, Time started, const std::stop_token& enough) {
  try {
    ContentScan scan{tracked, started, enough};
    if (std::filesystem::is_directory(tracked.mount.host)) {
      scan.scan_folder(repositories, indexes);
    } else {
      scan.scan_single_file();
    }
  } catch (const FileError&) {
    // On a full disk the agent's work needs the room more. With no copies, a merge becomes a conflict.
    std::filesystem::remove(tracked.state / content_file_name);
  }
}

}  // namespace sandboxctl::workspace
