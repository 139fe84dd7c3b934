#include "workspace/fill.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alarm.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "client/files.h"
#include "workspace/mount_filter.h"
#include "workspace/start/content_scan.h"
#include "workspace/start/file_copies.h"
#include "workspace/start/hidden_in_git.h"
#include "workspace/start/late_scan.h"

namespace sandboxctl::workspace {

HostFill::HostFill(Tracked tracked)
    : tracked_(std::move(tracked)), baseline_(fresh_baseline(tracked_.mount)) {
  std::filesystem::create_directories(tracked_.state);
  if (baseline_.file_name.empty()) make_readable_folder(snapshots_folder(tracked_.state));
  std::packaged_task<void(std::stop_token)> task{[this](const std::stop_token& stop) { prepare(stop); }};
  prepared_ = task.get_future();
  preparer_ = std::jthread{std::move(task)};
}

// One thread does it all, so that the engine keeps the other cores. The git folders come first, and can be
// uploaded while the rest goes on.
void HostFill::prepare(const std::stop_token& abandoned) {
  const std::stop_callback pass_on{abandoned, [this] { enough_.request_stop(); }};
  std::vector<StartRepository> repositories;
  try {
    auto folders = baseline_.file_name.empty() ? GitFolders{tracked_, abandoned} : GitFolders{};
    repositories = folders.repositories();
    indexes_ = read_indexes(repositories);
    built_.set_value(std::move(folders));
  } catch (const std::exception&) {
    built_.set_exception(std::current_exception());
    return;
  }
  if (tracked_.is_overlay()) {
    list_overlay(repositories, abandoned);
  } else if (baseline_.file_name.empty()) {
    listing_ = Listing::take(HostTree{tracked_.mount.host}, enough_.get_token());
  }
  record_start_content(tracked_, repositories, indexes_, baseline_.started, enough_.get_token());
}

void HostFill::list_overlay(const std::vector<StartRepository>& repositories,
                            const std::stop_token& abandoned) {
  const HostTree host{tracked_.mount.host};
  MountFilter filter{host, tracked_, indexes_};
  const auto wants = [&](const std::string& path) {
    throw_if_cancelled(abandoned);
    return filter.needs_scan(path);
  };
  listing_ = Listing::take(host, enough_.get_token(), {wants, std::bind_front(&MountFilter::scan, &filter)});
  baseline_.hidden = filter.hidden();
  take_findings(filter, repositories);
}

void HostFill::take_findings(const MountFilter& filter, const std::vector<StartRepository>& repositories) {
  left_out_ = filter.report();
  tracked_but_hidden_ = filter.tracked_but_hidden();
  if (const auto shown = remove_from_snapshots(tracked_, repositories, filter.secrets()); !shown.empty())
    left_out_.push_back("these as files, but git's history or a stash still shows their content: " +
                        printable(join(shown, ", ")));
}

// The overlay removes a folder file by file. Where its parent is in the upper layer, a whiteout there does it
// in one step, since nothing has looked the name up yet.
void HostFill::hide(client::Client& client) const {
  const HostTree host{tracked_.mount.host};
  for (const auto& path : baseline_.hidden) {
    if (host.folder(path)) ::mknod((tracked_.state / "upper" / path).c_str(), S_IFCHR, 0);
    remove_in_guest(client, tracked_.mount.guest + "/" + path);
  }
}

std::vector<std::string> HostFill::finish(client::Client& client, const std::stop_token& stop) {
  const std::stop_callback pass_on{stop, [this] { preparer_.request_stop(); }};
  git_folders_ = folders_built_.get();
  if (!tracked_.is_overlay()) upload(client, stop);
  enough_.request_stop();
  git_folders_.upload(client, tracked_, stop);
  if (!tracked_.is_overlay()) baseline_.uploaded = stamps_of(list_guest_tree(client, tracked_), baseline_);
  prepared_.get();
  if (tracked_.is_overlay()) hide(client);
  mark_as_absent(client, tracked_, git_folders_.repositories(), tracked_but_hidden_);
  baseline_.listing = std::move(listing_);
  save(baseline_, tracked_.state);
  for (const auto& repository : git_folders_.repositories()) {
    if (needs_late_scan(repository)) begin_late_scan(repository, tracked_.mount.host / repository.path);
  }
  return left_out_;
}

// A file that was named by itself is not filtered.
void HostFill::upload(client::Client& client, const std::stop_token& stop) {
  const auto& mount = tracked_.mount;
  const auto send = [&](tree::Packer packer) {
    client::write_tree(client, {.path = mount.guest, .mirror = true, .stop = stop},
                       [&](std::span<char> buffer) { return packer.read(buffer); });
  };
  if (!baseline_.file_name.empty()) {
    send(
        {{open_file(mount.host.parent_path(), O_PATH).get(), baseline_.file_name}, tree::Contents::included});
    return;
  }
  const HostTree host{mount.host};
  MountFilter filter{host, tracked_, indexes_};
  send({{host.folder("").get(),
         ".",
         {.one_mount = true,
          .keep =
              [&](auto& found) { return !git_folders_.replaces(found.entry.path) && filter.keeps(found); }}},
        tree::Contents::included,
        [&](auto& found) { return filter.rewrite(found); }});
  take_findings(filter, git_folders_.repositories());
}

}  // namespace sandboxctl::workspace
