#include "envd/watch_worker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "envd/entries.h"
#include "loop/event_loop.h"
#include "run/worker.h"
#include "wire/json.h"

namespace sandboxctl::server::envd {
namespace {

constexpr std::array<std::pair<std::uint32_t, const char*>, 5> event_types{
    {{IN_CREATE | IN_MOVED_TO, "EVENT_TYPE_CREATE"},
     {IN_MODIFY, "EVENT_TYPE_WRITE"},
     {IN_DELETE, "EVENT_TYPE_REMOVE"},
     {IN_MOVED_FROM, "EVENT_TYPE_RENAME"},
     {IN_ATTRIB, "EVENT_TYPE_CHMOD"}}};

class FolderWatch {
 public:
  explicit FolderWatch(const WatchTask& task) : task_(task) {
    add("", false);
    write_all(STDOUT_FILENO, "\n", "the events");
  }

  // A signal ends the wait, and so the worker.
  void run() {
    std::array polled{pollfd{STDIN_FILENO, POLLIN, 0}, pollfd{events_.get(), POLLIN, 0}};
    while (::poll(polled.data(), polled.size(), -1) > 0) {
      const auto asked = polled.front().revents == 0 ? "" : read_some(STDIN_FILENO, read_buffer());
      if (!asked) return;
      const std::string answers(asked->size(), '\n');
      report_events();
      write_all(STDOUT_FILENO, answers, "the events");
    }
  }

 private:
  [[nodiscard]] std::string absolute(const std::string& name) const { return child_path(task_.folder, name); }

  // A new folder may have got its entries before its watch, so those are reported too.
  void add(const std::string& folder, bool is_new) {
    std::uint32_t mask = IN_ONLYDIR | IN_EXCL_UNLINK;
    for (const auto& type : event_types) mask |= type.first;
    const auto path = absolute(folder);
    const int watch = ::inotify_add_watch(events_.get(), path.c_str(), mask);
    if (watch < 0 && errno == ENOSPC)
      fail(ErrorCode::resource_exhausted, "the kernel allows no more watches", "watch fewer folders");
    folders_[check(watch, "watch " + in_quotes(path))] = folder;
    if (!task_.is_recursive) return;
    for (const auto& entry : read_folder(open_file(path, O_RDONLY | O_DIRECTORY).get())) {
      const auto name = child_path(folder, entry.name);
      if (is_new) report(name, entry.is_folder ? IN_CREATE : IN_CREATE | IN_MODIFY);
      if (entry.is_folder) add_if_open(name, is_new);
    }
  }

  void add_if_open(const std::string& folder, bool is_new) try {
    add(folder, is_new);
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): it has gone again, or is closed to this user
  }

  void report(const std::string& name, std::uint32_t mask) const {
    wire::Json event{{"name", name}};
    try {
      if (task_.includes_entries && (mask & (IN_DELETE | IN_MOVED_FROM)) == 0)
        event["entry"] = describe_entry(absolute(name));
    } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): it has gone since
    }
    for (const auto& [bits, type] : event_types) {
      event["type"] = type;
      if ((mask & bits) != 0) write_all(STDOUT_FILENO, wire::dump(event) + "\n", "the events");
    }
  }

  void take(const inotify_event& event, const std::string& last_part) {
    if ((event.mask & IN_Q_OVERFLOW) != 0)
      fail(ErrorCode::resource_exhausted, "the kernel has dropped events",
           "watch again, and read them sooner");
    if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
    if (last_part.empty() || !folders_.contains(event.wd)) return;
    const auto name = child_path(folders_.at(event.wd), last_part);
    report(name, event.mask);
    if (!task_.is_recursive || (event.mask & IN_ISDIR) == 0) return;
    if ((event.mask & (IN_CREATE | IN_MOVED_TO)) != 0) add_if_open(name, (event.mask & IN_CREATE) != 0);
    if ((event.mask & IN_MOVED_FROM) != 0)
      std::erase_if(folders_, [&](const auto& watched) { return is_at_or_below(watched.second, name); });
  }

  void report_events() {
    while (true) {
      const std::string bytes{read_some(events_.get(), read_buffer()).value_or("")};
      if (bytes.empty()) return;
      for (std::size_t at = 0; at < bytes.size();) {
        inotify_event event{};
        std::memcpy(&event, &bytes[at], sizeof event);
        at += sizeof event;
        const auto padded = bytes.substr(at, event.len);
        take(event, padded.substr(0, padded.find('\0')));
        at += event.len;
      }
    }
  }

  const WatchTask& task_;
  UniqueFd events_{check(::inotify_init1(IN_NONBLOCK), "begin to watch")};
  std::map<int, std::string> folders_;
};

}  // namespace

int run_watch_task(const WatchTask& task) {
  return run_worker("watch " + in_quotes(task.folder), [&] { FolderWatch{task}.run(); });
}

}  // namespace sandboxctl::server::envd
