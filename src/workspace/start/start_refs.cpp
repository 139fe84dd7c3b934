#include "workspace/start/start_refs.h"

#include <algorithm>

#include <sandboxctl/error.h>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/git/git.h"
#include "workspace/git_config.h"
#include "workspace/repository.h"
#include "workspace/start/file_copies.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::string_view symbolic_mark = "ref: ";

bool is_ref_value(std::string_view value) { return is_object_id(value) || value.starts_with("ref: refs/"); }

bool is_wanted_ref(const std::string& name) {
  const auto is_plain = [](unsigned char letter) { return letter > ' '; };
  return name.starts_with("refs/") && !is_at_or_below(name, "refs/sandboxctl") && !name.ends_with(".lock") &&
         !contains(name, "/.") && std::ranges::all_of(name, is_plain);
}

bool is_per_worktree(const std::string& name) {
  return name.starts_with("refs/bisect/") || name.starts_with("refs/worktree/") ||
         name.starts_with("refs/rewritten/");
}

void add_ref(RefValues& values, const std::string& name, std::string_view value) {
  if (is_wanted_ref(name) && is_ref_value(value)) values.emplace(name, value);
}

void add_loose_refs(RefValues& values, int parent, const std::string& path) {
  const auto folder = open_folder_at(parent, last_name(path));
  if (!folder) return;
  for (const auto& entry : read_folder(folder.get())) {
    const auto name = child_path(path, entry.name);
    if (entry.is_folder) {
      add_loose_refs(values, folder.get(), name);
    } else {
      add_ref(values, name, trim(read_below(folder.get(), entry.name).value_or("")));
    }
  }
}

// Git would follow a link among them to another repository's. Loose refs come first, as git packs a ref
// before it removes it.
StartRefs read_ref_files(const GitSource& source) {
  StartRefs refs;
  const int own = source.own_folder.get();
  const int common = source.common_folder.get();
  add_loose_refs(refs.values, common, "refs");
  if (source.own != source.common) {
    std::erase_if(refs.values, [](auto& ref) { return is_per_worktree(ref.first); });
    add_loose_refs(refs.values, own, "refs");
  }
  const auto packed = read_below(common, "packed-refs").value_or("");
  for (const auto line : split(packed, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() == 2) add_ref(refs.values, std::string{words[1]}, words[0]);
  }
  refs.values["HEAD"] = trim(read_below(own, "HEAD").value_or(""));
  refs.logs["HEAD"] = read_below(own, "logs/HEAD").value_or("");
  refs.logs["refs/stash"] = read_below(common, "logs/refs/stash").value_or("");
  return refs;
}

std::string log_from_reftable(const Repository& repository, const std::string& name) {
  const auto listed = repository.try_git(
      {"log", "-g", "--no-show-signature", "--format=%H %gn <%ge> %ct +0000%x09%gs", name, "--"});
  auto lines = split(listed.out, '\n');
  std::ranges::reverse(lines);
  std::string log;
  std::string previous;
  for (const auto line : lines) {
    const auto id = line.substr(0, line.find(' '));
    if (!is_object_id(id)) continue;
    previous.resize(id.size(), '0');
    log.append(previous).append(" ").append(line).append("\n");
    previous = id;
  }
  return log;
}

StartRefs read_reftable(const GitSource& source) {
  const auto repository = Repository::holding(source.top);
  if (!repository || !open_folder_at(source.common_folder.get(), "reftable") ||
      !open_folder_at(source.own_folder.get(), "reftable")) {
    return {};
  }
  StartRefs refs;
  const auto listed = repository->git({"for-each-ref", "--format=%(objectname) %(refname) %(symref)"});
  for (const auto line : split(listed, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() != 3) continue;
    add_ref(refs.values, std::string{words[1]},
            words[2].empty() ? std::string{words[0]} : std::string{symbolic_mark}.append(words[2]));
  }
  const auto branch = repository->try_git({"symbolic-ref", "-q", "HEAD"});
  refs.values["HEAD"] = trim(branch.status == 0 ? std::string{symbolic_mark} + branch.out
                                                : repository->git({"rev-parse", "HEAD"}));
  for (const auto* name : {"HEAD", "refs/stash"}) refs.logs[name] = log_from_reftable(*repository, name);
  return refs;
}

}  // namespace

StartRefs StartRefs::read(const GitSource& source) {
  auto refs = source.own_value("extensions.refstorage") == "reftable" ? read_reftable(source)
                                                                      : read_ref_files(source);
  if (!is_ref_value(refs.values["HEAD"]))
    fail(ErrorCode::io_error, "its HEAD is damaged", "check it with 'git status'");
  return refs;
}

std::string StartRefs::head_commit() const {
  constexpr int deepest_symbolic_ref = 5;
  auto found = values.find("HEAD");
  for (int depth = 0; depth <= deepest_symbolic_ref && found != values.end(); ++depth) {
    if (!found->second.starts_with(symbolic_mark)) return found->second;
    found = values.find(found->second.substr(symbolic_mark.size()));
  }
  return {};
}

StartRefs StartRefs::only_head_at(const std::string& commit) const {
  auto head = values.at("HEAD");
  if (!head.starts_with(symbolic_mark)) head = commit.empty() ? "ref: refs/heads/main" : commit;
  StartRefs refs{{{"HEAD", head}}, {}};
  if (head != commit) add_ref(refs.values, head.substr(symbolic_mark.size()), commit);
  return refs;
}

// A log quotes the URL of a pull as it was typed.
void StartRefs::write(const std::filesystem::path& snapshot) const {
  std::string packed;
  for (const auto& [name, value] : values) {
    if (name == "HEAD" || value.starts_with(symbolic_mark) || is_per_worktree(name)) {
      write_readable_file(snapshot / name, value + "\n");
    } else {
      packed.append(value).append(" ").append(name).append("\n");
    }
  }
  write_readable_file(snapshot / "packed-refs", packed);
  for (const auto& [name, log] : logs) {
    if (!log.empty()) write_readable_file(snapshot / "logs" / name, without_logins(log));
  }
}

}  // namespace sandboxctl::workspace
