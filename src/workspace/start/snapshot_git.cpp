#include "workspace/start/snapshot_git.h"

#include <sandboxctl/error.h>

#include "base/environment.h"
#include "base/text.h"
#include "workspace/start/file_copies.h"

namespace sandboxctl::workspace {

void create_snapshot(const std::filesystem::path& snapshot, bool sha256) {
  for (const auto* folder : {"hooks", "objects/pack", "objects/info", "refs/heads", "refs/tags"}) {
    make_readable_folder(snapshot / folder);
  }
  write_readable_file(snapshot / alternates_file, "");
  write_readable_file(snapshot / "config",
                      std::string{"[core]\n\tbare = true\n\trepositoryformatversion = "} +
                          (sha256 ? "1\n[extensions]\n\tobjectformat = sha256\n" : "0\n"));
}

bool uses_sha256(const std::filesystem::path& snapshot) {
  return contains(read_whole_file(snapshot / "config").value_or(""), "objectformat = sha256");
}

Subprocess snapshot_command(const std::filesystem::path& snapshot,
                            const std::vector<std::string>& arguments) {
  Subprocess command{.argv = {"git", "-c", "core.hooksPath=/dev/null", "-c", "core.sharedRepository=0644"},
                     .env = {"PATH=" + variable("PATH").value_or("/usr/bin:/bin"), "LC_ALL=C", "GIT_DIR=.",
                             "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1"},
                     .cwd = snapshot};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return command;
}

std::string git_in_snapshot(const std::filesystem::path& snapshot, const std::vector<std::string>& arguments,
                            std::string_view input) {
  auto command = snapshot_command(snapshot, arguments);
  command.input = input;
  auto end = run_subprocess(std::move(command));
  if (end.status == 0) return std::move(end.out);
  fail(ErrorCode::io_error, "git failed: " + printable(trim(end.err)),
       "check the repository with 'git fsck'");
}

std::optional<LfsReference> LfsReference::parse(std::string_view blob) {
  if (blob.size() > largest || !blob.starts_with("version https://")) return std::nullopt;
  std::string_view id;
  std::optional<std::uint64_t> size;
  for (const auto line : split(blob, '\n')) {
    // An extension has changed the content on its way.
    if (line.starts_with("ext-")) return std::nullopt;
    if (constexpr std::string_view key = "oid sha256:"; line.starts_with(key)) id = line.substr(key.size());
    if (constexpr std::string_view key = "size "; line.starts_with(key))
      size = parse_integer<std::uint64_t>(line.substr(key.size()));
  }
  if (!size || id.size() != 64 || id.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    return std::nullopt;
  return LfsReference{std::string{id}, *size};
}

std::string LfsReference::path() const {
  return "lfs/objects/" + id.substr(0, 2) + "/" + id.substr(2, 2) + "/" + id;
}

}  // namespace sandboxctl::workspace
