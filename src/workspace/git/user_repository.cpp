#include "workspace/git/user_repository.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/git/scratch_repository.h"

namespace sandboxctl::workspace {
namespace {

// Git passes recently changed files through their filters whenever it writes the index.
GitArguments options_without_filters(const Git& git) {
  GitArguments options;
  const auto keys = git.attempt(
      {"config", "-z", "--name-only", "--get-regexp", R"(^filter\..*\.(clean|process|required)$)"}, {});
  for (const auto& key : records_in(keys.out, '\0')) options.insert(options.end(), {"-c", key + "="});
  return options;
}

}  // namespace

std::optional<UserRepository> UserRepository::at(const std::filesystem::path& top) {
  auto repository = Repository::holding(top);
  if (!repository || repository->top() != top) return std::nullopt;
  UserRepository user{std::move(*repository)};
  user.sha256_ = user.line({"rev-parse", "--show-object-format"}) == "sha256";
  user.options_ = options_without_filters(user);
  // Without this, git would look for a repository in the folders above if `.git` were damaged.
  const auto found = user.line({"rev-parse", "--absolute-git-dir"});
  if (file_identity(found) != file_identity(user.git_folder())) {
    fail(ErrorCode::io_error, printable((top / ".git").string()) + " is not a git repository",
         "repair it, or move it away");
  }
  return user;
}

UserRepository UserRepository::init(const std::filesystem::path& top, bool sha256) {
  auto repository = Repository::holding(top);
  if (!repository || repository->top() != top)
    fail_errno("make a repository in " + printable(top.string()), ENOENT);
  UserRepository user{std::move(*repository)};
  user.sha256_ = sha256;
  user.run({"init", "--quiet", "--template=", sha256 ? "--object-format=sha256" : "--object-format=sha1"});
  return user;
}

SubprocessEnd UserRepository::attempt(const GitArguments& arguments, Subprocess input) const {
  GitArguments all{"--no-replace-objects", "-c", "core.fsync=all", "-c", "core.fsyncMethod=fsync"};
  all.insert(all.end(), options_.begin(), options_.end());
  all.insert(all.end(), arguments.begin(), arguments.end());
  return repository_.try_git(all, std::move(input));
}

std::string UserRepository::where() const { return "in " + printable(top().string()); }

std::filesystem::path UserRepository::lfs_folder() const {
  const auto storage = line_or_empty({"config", "lfs.storage"});
  return common_folder() / (storage.empty() ? "lfs" : storage);
}

ObjectIds UserRepository::tips() const {
  auto ids = ids_of(refs());
  if (auto head = resolve("HEAD"); !head.empty()) ids.insert(std::move(head));
  return ids;
}

std::string UserRepository::signature() const {
  GitArguments ask;
  // Repository passes on none of git's own variables.
  if (const auto name = variable("GIT_COMMITTER_NAME")) ask = {"-c", "committer.name=" + *name};
  if (const auto mail = variable("GIT_COMMITTER_EMAIL"))
    ask.insert(ask.end(), {"-c", "committer.email=" + *mail});
  ask.insert(ask.end(), {"var", "GIT_COMMITTER_IDENT"});
  auto ident = line_or_empty(ask);
  if (ident.empty()) {
    fail(ErrorCode::invalid_argument, "the merge needs a new commit, and git does not know who you are",
         "set user.name and user.email with 'git config --global'");
  }
  return ident;
}

void UserRepository::add_pack(const UniqueFd& pack, const ObjectIds& wanted) const {
  add_checked_pack(*this, pack, wanted, tips());
  sync_git_folder(common_folder() / "objects/pack");
}

void UserRepository::update_refs(const RefValues& values, const std::string& reason) const {
  if (values.empty()) return;
  std::string commands;
  std::set<std::string> folders;
  for (const auto& [ref, id] : values) {
    commands.append(id.empty() ? "delete " : "update ").append(ref).push_back('\0');
    if (!id.empty()) commands.append(id).push_back('\0');
    commands.push_back('\0');
    for (auto folder = parent_path(ref); !folder.empty(); folder = parent_path(folder))
      folders.insert(folder);
  }
  run({"update-ref", "--create-reflog", "--no-deref", "-m", reason, "-z", "--stdin"}, commands);
  for (const auto& folder : folders) sync_git_folder(common_folder() / folder);
}

void give_to_owner_of(int folder, int file) {
  if (::geteuid() != 0) return;
  const auto status = status_of(folder);
  check(::fchown(file, status.st_uid, status.st_gid), "set a file's owner");
}

UniqueFd make_users_folder(const std::filesystem::path& top, const std::string& path) {
  auto here = open_file(top, O_RDONLY | O_DIRECTORY);
  const auto shown = printable((top / path).string());
  for (const auto& name : records_in(path, '/')) {
    const bool is_new = ::mkdirat(here.get(), name.c_str(), 0777) == 0;
    if (!is_new && errno != EEXIST) fail_errno("make the folder " + shown);
    auto inner = open_folder_at(here.get(), name);
    if (!inner) {
      fail(ErrorCode::conflict,
           "cannot make the folder " + shown + ": " + in_quotes(printable(name)) + " is a file or a link",
           "apply the agent's changes first, or move that away");
    }
    if (is_new) give_to_owner_of(here.get(), inner.get());
    if (is_new) sync_git_folder(path_of(here.get()));
    here = std::move(inner);
  }
  return here;
}

void sync_git_folder(const std::filesystem::path& folder) {
  const UniqueFd opened{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  // Some file systems cannot sync a folder.
  if (opened && ::fsync(opened.get()) < 0 && errno != EINVAL)
    fail_errno("sync " + printable(folder.string()));
}

}  // namespace sandboxctl::workspace
