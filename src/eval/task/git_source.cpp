#include "eval/task/git_source.h"

#include <fcntl.h>

#include "agent/cache.h"
#include "base/alarm.h"
#include "base/folder.h"
#include "base/sha256.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "eval/task/files.h"
#include "workspace/git_config.h"

namespace sandboxctl::eval {
namespace {

struct GitSource {
  std::string url, revision, folder;

  explicit GitSource(const std::string& text) : url(text.substr(0, text.find('#'))) {
    const auto fragment = text.substr(std::min(url.size() + 1, text.size()));
    revision = fragment.substr(0, fragment.find(':'));
    folder = fragment.substr(std::min(revision.size() + 1, fragment.size()));
    if (revision.empty()) revision = "HEAD";
  }

  [[nodiscard]] std::string shown_url() const { return workspace::without_logins(url); }
};

// The variables of a repository that the caller works in must not lead git there.
std::string run_git(const GitSource& source, const Words& arguments, const std::stop_token& stop) {
  const auto git = find_installed("git");
  if (!git) fail(ErrorCode::not_found, "tasks from a repository need git", "install it, or name a folder");
  Subprocess program{{*git, "-c", "core.hooksPath=/dev/null", "-c", "core.autocrlf=false"},
                     own_environment()};
  program.argv.insert(program.argv.end(), arguments.begin(), arguments.end());
  std::erase_if(program.env, [](const std::string& entry) {
    return is_among(entry.substr(0, entry.find('=')),
                    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY");
  });
  const auto out = make_memory_file();
  const auto err = make_memory_file();
  const int status = wait_for_program(spawn_program(program, {-1, out.get(), err.get()}), stop);
  throw_if_cancelled(stop);
  if (status == 0) return read_from_start(out.get());
  fail(ErrorCode::not_found,
       printable("cannot get " + source.revision + " of " + source.shown_url() + ": " +
                 workspace::without_logins(trim(read_from_start(err.get(), 2 * KiB)))),
       "write URL#REVISION:FOLDER, with a branch, a tag or a whole commit id");
}

// A commit needs no lookup, so a set that is in the cache works offline.
std::string commit_of(const GitSource& source, const std::stop_token& stop) {
  const auto& revision = source.revision;
  if (revision.size() == 40 && revision.find_first_not_of("0123456789abcdef") == std::string::npos)
    return revision;
  const auto listed = run_git(source, {"ls-remote", "--", source.url, revision, revision + "^{}"}, stop);
  for (const auto& ref : {revision + "^{}", revision, "refs/tags/" + revision + "^{}",
                          "refs/tags/" + revision, "refs/heads/" + revision}) {
    for (const auto line : split(listed, '\n')) {
      if (line.ends_with("\t" + ref)) return std::string{line.substr(0, line.find('\t'))};
    }
  }
  fail(ErrorCode::not_found, printable(source.shown_url() + " has no branch or tag " + in_quotes(revision)),
       "name one that it has, or a commit by all 40 digits");
}

}  // namespace

bool is_git_source(const fs::path& tasks) {
  const auto& text = tasks.native();
  const auto start = text.substr(0, text.find('/'));
  std::error_code missing;
  return (contains(text, "://") || (contains(start, "@") && contains(start, ":"))) && !exists(tasks, missing);
}

TaskSource obtain_tasks(const fs::path& tasks, const EventHandler& emit, const std::stop_token& stop) {
  if (!is_git_source(tasks)) return {tasks};
  const GitSource source{tasks};
  const auto commit = commit_of(source, stop);
  // A task at the top of a repository has its name from there.
  auto name = (fs::path{source.url} / "").parent_path().stem();
  if (name.empty() || name.native().starts_with('.')) name = "tasks";
  const auto check_out = [&](const fs::path& partial) {
    emit(EventLevel::progress, printable("fetching " + source.shown_url() + " at " + commit));
    const std::string tree = partial / name;
    run_git(source, {"init", "--quiet", tree}, stop);
    run_git(source, {"-C", tree, "remote", "add", "--", "origin", source.url}, stop);
    run_git(source, {"-C", tree, "fetch", "--quiet", "--depth", "1", "origin", commit}, stop);
    run_git(source, {"-C", tree, "checkout", "--quiet", "--detach", commit}, stop);
    remove_tree(tree + "/.git");
  };
  const auto cached = agent::cache_folder("tasks") / (commit + "-" + sha256_hex(name.native()).substr(0, 8));
  const auto top = canonical(agent::fill_once(cached, check_out, stop) / name);
  if (!is_directory(top / source.folder))
    fail(ErrorCode::not_found, printable(source.shown_url() + " has no folder " + in_quotes(source.folder)),
         "name one from the top of the repository");
  return {within_task(top / source.folder, top),
          source.shown_url() + "#" + commit + (source.folder.empty() ? "" : ":" + source.folder)};
}

}  // namespace sandboxctl::eval
