#include "workspace/moved_files.h"

#include <unistd.h>

#include <algorithm>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "client/files.h"

namespace sandboxctl::workspace {
namespace {

// A file of the user's may shrink at any time, so a large one is copied before it is mapped.
Content read_host_content(const HostTree& host, const std::string& path,
                          const std::filesystem::path& spools) {
  const auto file = open_regular_at(host.folder(parent_path(path)).get(), last_name(path));
  if (!file || host.size(path) <= MiB) return Content::of(host.content(path));
  const auto spool = make_spool(spools);
  std::vector<char> buffer(MiB);
  while (const auto count = read_or_fail(file.get(), buffer))
    write_sparse(spool.get(), {buffer.data(), count}, "to the state folder " + spools.string());
  return map_file(spool.get());
}

void write_stream_entry(int stream, const std::string& path, const CapturedFile* file) {
  tree::Entry entry{.kind = tree::Kind::folder, .path = path, .mode = 0755, .modified = {::time(nullptr), 0}};
  if (file != nullptr && file->mode == Version::link) {
    entry.kind = tree::Kind::link;
    entry.target = file->content.bytes;
  } else if (file != nullptr) {
    entry.kind = tree::Kind::file;
    entry.mode = file->mode & 0777U;
    entry.size = file->content.bytes.size();
  }
  write_all(stream, encode(entry), "to the state folder");
  if (entry.size > 0) write_sparse(stream, file->content.bytes, "to the state folder");
}

}  // namespace

std::optional<CapturedFile> read_moved_file(const std::string& source, const HostTree& host,
                                            MergeBase& base) {
  if (!base.is_on_host(source)) {
    auto first = base.find(read_host_side(host, source));
    if (first.content) return CapturedFile{first.version.mode, std::move(*first.content)};
  }
  const auto status = host.status(source);
  if (!status || git_mode(status->st_mode) == 0) return std::nullopt;
  return CapturedFile{git_mode(status->st_mode), read_host_content(host, source, base.state_folder())};
}

Stamps copy_up(client::Client& client, const Tracked& tracked,
               const std::map<std::string, CapturedFile>& files) {
  if (files.empty()) return {};
  std::map<std::string, const CapturedFile*, tree::StreamOrder> entries;
  std::vector<std::string> paths;
  for (const auto& [path, file] : files) {
    paths.push_back(path);
    entries[path] = &file;
    for (auto above = parent_path(path); entries.emplace(above, nullptr).second;) above = parent_path(above);
  }
  const auto stream = make_spool(tracked.state);
  for (const auto& [path, file] : entries) write_stream_entry(stream.get(), path, file);
  write_all(stream.get(), tree::encode({.kind = tree::Kind::end}), "to the state folder");
  ::lseek(stream.get(), 0, SEEK_SET);
  client::write_tree(client, {.path = tracked.mount.guest},
                     [&](std::span<char> buffer) { return read_or_fail(stream.get(), buffer); });
  return stamps_of(
      client::list_tree(client, {.path = tracked.guest_tree, .follow_link = true, .selection = &paths}), {});
}

void hide_in_moved_folders(client::Client& client, const Tracked& tracked, const Layer& layer,
                           const std::string& written) {
  for (const auto& [folder, source] : layer.moved_folders) {
    if (!is_at_or_below(parent_path(written), source)) continue;
    auto path = folder + written.substr(source.size());
    if (layer.origin_of(path) != written || layer.entries.contains(path) || layer.moved_files.contains(path))
      continue;
    try {
      client::remove_file(client, tracked.mount.guest + "/" + path, {.user = "0"});
    } catch (const FileError&) {
      continue;  // the overlay does not show it
    }
  }
}

}  // namespace sandboxctl::workspace
