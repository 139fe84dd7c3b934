#include "workspace/checkpoint/packs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/folder.h"
#include "base/random.h"
#include "base/sha256.h"
#include "base/text.h"
#include "workspace/host_tree.h"

// A sandbox notes a pack in its own folder before the pack notes the sandbox, and forgets it last. So
// whatever a kill interrupts, the sandbox's removal finds it.
namespace sandboxctl::workspace {
namespace {

namespace fs = std::filesystem;

constexpr auto packs_name = "packs", users_name = "users", heads_name = "heads", adopted_suffix = "-adopted";

std::vector<std::string> names_below(const fs::path& path) {
  std::vector<std::string> names;
  const auto folder = open_folder_at(AT_FDCWD, path);
  if (!folder) return names;
  for (auto& entry : read_folder(folder.get())) names.push_back(std::move(entry.name));
  return names;
}

void make_empty_file(const fs::path& path) { open_file(path, O_WRONLY | O_CREAT, 0600); }

}  // namespace

std::string Packs::new_id() { return std::to_string(now()) + random_hex(3); }

fs::path Packs::folder_of(const std::string& pack) const {
  return sandbox_.parent_path() / packs_name / pack;
}

UniqueFd Packs::open(const SavedEntry& file) const {
  const auto top = files_of(file.pack);
  auto content = file.path.empty() ? open_regular_at(AT_FDCWD, top)
                                   : open_regular_at(open_file(top, O_PATH).get(), file.path);
  if (content && static_cast<std::uint64_t>(status_of(content.get()).st_size) == file.size) return content;
  fail(ErrorCode::io_error, "the checkpoint's copy of " + in_quotes(printable(file.path)) + " is damaged",
       "use another checkpoint");
}

void Packs::use(const std::string& pack) const {
  const auto users = folder_of(pack) / users_name;
  if (fs::exists(users / sandbox_.filename())) return;
  make_folder(sandbox_ / packs_name);
  make_empty_file(sandbox_ / packs_name / pack);
  // Another sandbox may remove the folder of all packs, with its last one.
  while (::mkdir(folder_of(pack).c_str(), 0700) < 0 && errno == ENOENT)
    make_folder(folder_of(pack).parent_path());
  make_folder(folder_of(pack));
  make_folder(users);
  make_empty_file(users / sandbox_.filename());
}

bool Packs::has_any() const { return exists(sandbox_ / packs_name); }

std::optional<std::string> Packs::adopt(const fs::path& folder) const {
  if (!exists(folder)) return std::nullopt;
  if (is_symlink(folder)) return read_symlink(folder).parent_path().filename();
  auto pack = new_id().append(adopted_suffix);
  const auto files = files_of(pack);
  use(pack);
  fs::create_symlink(files, files);
  if (::renameat2(AT_FDCWD, folder.c_str(), AT_FDCWD, files.c_str(), RENAME_EXCHANGE) < 0)
    return std::nullopt;
  return pack;
}

std::set<std::string> Packs::kept() const {
  std::set<std::string> needed;
  for (auto& pack : names_below(sandbox_ / packs_name)) {
    if (pack.ends_with(adopted_suffix)) needed.insert(std::move(pack));
  }
  for (const auto& name : names_below(sandbox_ / heads_name)) {
    const auto text = read_whole_file(sandbox_ / heads_name / name).value_or("");
    const auto first_line = std::string_view{text}.substr(text.find('\0') + 1);
    for (const auto pack : split(first_line.substr(0, first_line.find('\0')), ' ')) needed.emplace(pack);
  }
  return needed;
}

void Packs::release(const std::set<std::string>& needed,
                    const std::function<void(const std::vector<std::string>&)>& before_removal) const {
  auto released = names_below(sandbox_ / packs_name);
  std::erase_if(released, [&](const std::string& pack) { return needed.contains(pack); });
  std::ranges::reverse(released);
  std::vector<std::string> unused;
  for (const auto& pack : released) {
    const auto users = folder_of(pack) / users_name;
    ::unlink((users / sandbox_.filename()).c_str());
    if (::rmdir(users.c_str()) == 0 || errno == ENOENT) unused.push_back(pack);
  }
  before_removal(unused);
  for (const auto& pack : unused) remove_tree(folder_of(pack));
  if (!unused.empty()) ::rmdir(folder_of(unused.front()).parent_path().c_str());
  for (const auto& pack : released) ::unlink((sandbox_ / packs_name / pack).c_str());
}

fs::path Packs::head_file(const std::string& guest_path) const {
  return sandbox_ / heads_name / sha256_hex(guest_path).substr(0, 16);
}

Manifest Packs::head(const std::string& guest_path) const try {
  return fs::exists(head_file(guest_path)) ? load_manifest(head_file(guest_path)) : Manifest{};
} catch (const Error&) {
  return {};
}

void Packs::set_head(const std::string& guest_path, const Manifest& manifest) const {
  make_folder(sandbox_ / heads_name);
  save(manifest, head_file(guest_path));
}

void Packs::set_head(const std::string& guest_path, const fs::path& manifest_file) const {
  make_folder(sandbox_ / heads_name);
  share_file(manifest_file, head_file(guest_path));
}

void Packs::forget_heads() const { remove_tree(sandbox_ / heads_name); }

}  // namespace sandboxctl::workspace
