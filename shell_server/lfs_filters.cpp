#include "lfs_filters.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"
#include "loop/event_loop.h"
#include "run/worker.h"

namespace sandboxctl::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view lfs_version_line = "version https://git-lfs.github.com/spec/v1\n";
// The specification keeps a pointer below this size.
constexpr std::size_t lfs_pointer_limit = 1024;

struct LfsPointer {
  std::string oid;
  std::uint64_t size = 0;
  /// An extension has transformed the object, so only git-lfs can restore the file.
  bool has_extension = false;
};

std::optional<LfsPointer> parse_lfs_pointer(std::string_view text) {
  if (text.size() >= lfs_pointer_limit) return std::nullopt;
  const auto lines = split(trim(text), '\n');
  if (lines.size() < 3 || trim(lines.front()) != trim(lfs_version_line)) return std::nullopt;
  const auto value = [](std::string_view line, std::string_view key) {
    return line.starts_with(key) ? trim(line.substr(key.size())) : "";
  };
  const auto oid = value(lines[lines.size() - 2], "oid sha256:");
  const auto size = parse_integer<std::uint64_t>(value(lines.back(), "size "));
  if (!size || oid.size() != 64 || oid.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  for (std::size_t index = 1; index + 2 < lines.size(); ++index) {
    if (!lines[index].starts_with("ext-")) return std::nullopt;
  }
  return LfsPointer{std::string{oid}, *size, lines.size() > 3};
}

// A linked worktree keeps its objects in the git folder that its `commondir` names.
fs::path common_git_folder() {
  const char* named = std::getenv("GIT_DIR");
  fs::path folder = named != nullptr ? named : ".git";
  if (fs::is_regular_file(folder)) {
    constexpr std::string_view key = "gitdir:";
    const auto text = read_whole_file(folder).value_or("");
    if (text.starts_with(key))
      folder = folder.parent_path() / trim(std::string_view{text}.substr(key.size()));
  }
  if (!fs::is_directory(folder)) {
    fail(ErrorCode::not_found, "there is no git folder " + in_quotes(printable(folder.native())),
         "run this as a filter of git's");
  }
  const auto common = read_whole_file(folder / "commondir");
  return common ? folder / trim(*common) : folder;
}

fs::path lfs_object_path(const fs::path& git_folder, const std::string& oid) {
  return git_folder / "lfs/objects" / oid.substr(0, 2) / oid.substr(2, 2) / oid;
}

std::optional<fs::path> find_lfs_object(const fs::path& git_folder, const LfsPointer& pointer) {
  std::vector<fs::path> folders{git_folder};
  const auto alternates = read_whole_file(git_folder / "objects/info/alternates").value_or("");
  for (const auto line : split(alternates, '\n')) {
    if (!line.empty() && !line.starts_with('#')) folders.push_back(git_folder / "objects" / line / "..");
  }
  for (const auto& folder : folders) {
    auto path = lfs_object_path(folder, pointer.oid);
    std::error_code missing;
    if (fs::file_size(path, missing) == pointer.size && !missing) return path;
  }
  return std::nullopt;
}

// Reads all of stdin if that could be a pointer, and otherwise only its start.
std::string read_possible_pointer() {
  std::string start;
  const auto buffer = read_buffer();
  while (start.size() < lfs_pointer_limit) {
    const auto count = read_or_fail(STDIN_FILENO, buffer);
    if (count == 0) break;
    start.append(buffer.data(), count);
  }
  return start;
}

void give_to_git(std::string_view bytes) { write_all(STDOUT_FILENO, bytes, "to git"); }

LfsPointer store_lfs_object(const fs::path& git_folder, std::string_view start) {
  const auto temp_folder = git_folder / "lfs/tmp";
  fs::create_directories(temp_folder);
  const auto folder = open_file(temp_folder, O_PATH);
  const auto name = random_temp_name();
  AtomicFile atomic_file{folder.get(), name, "an LFS object", 0666};
  Sha256 digest;
  LfsPointer pointer;
  const auto take = [&](std::string_view bytes) {
    digest.update(bytes);
    write_sparse(atomic_file.fd(), bytes, "an LFS object");
    pointer.size += bytes.size();
  };
  take(start);
  read_to_end(STDIN_FILENO, take);
  pointer.oid = digest.hex();
  if (find_lfs_object(git_folder, pointer)) return pointer;

  const auto path = lfs_object_path(git_folder, pointer.oid);
  fs::create_directories(path.parent_path());
  atomic_file.publish();
  fs::rename(temp_folder / name, path);
  return pointer;
}

}  // namespace

void lfs_clean() {
  const auto start = read_possible_pointer();
  if (start.empty() || parse_lfs_pointer(start)) {
    give_to_git(start);
    return;
  }
  const auto pointer = store_lfs_object(common_git_folder(), start);
  give_to_git(std::string{lfs_version_line} + "oid sha256:" + pointer.oid + "\nsize " +
              std::to_string(pointer.size) + "\n");
}

void lfs_smudge() {
  const auto start = read_possible_pointer();
  const auto pointer = parse_lfs_pointer(start);
  const auto object =
      pointer && !pointer->has_extension ? find_lfs_object(common_git_folder(), *pointer) : std::nullopt;
  if (object) {
    read_to_end(open_file(*object, O_RDONLY).get(), give_to_git);
    return;
  }
  give_to_git(start);
  read_to_end(STDIN_FILENO, give_to_git);
}

}  // namespace sandboxctl::server
