#include "workspace/git/git.h"

#include <algorithm>

#include <sandboxctl/error.h>

#include "base/text.h"
#include "tree/entry.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::size_t longest_git_error = 2000;

// Each change is `:MODE MODE ID ID STATUS` and then its path.
std::vector<TreeChange> parse_raw_diff(const std::string& text) {
  std::vector<TreeChange> changes;
  const auto fields = split(text, '\0');
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    const auto words = records_in(fields[at].substr(1), ' ');
    changes.push_back({std::string{fields[at + 1]},
                       {words.at(0), words.at(2)},
                       {words.at(1), words.at(3)},
                       words.at(4) == "U"});
  }
  return changes;
}

// Adds `copies` to the count of each subtree, and gives the number of entries.
std::uint64_t count_subtrees(const GitObject& tree, std::uint64_t copies,
                             std::map<std::string, std::uint64_t>& subtrees) {
  const auto id_size = tree.id.size() / 2;
  std::uint64_t entries = 0;
  for (std::string_view rest = tree.content; !rest.empty(); ++entries) {
    const auto end = rest.find('\0');
    if (end == std::string_view::npos || rest.size() - end <= id_size) break;
    const auto mode = parse_integer<std::uint32_t>(rest.substr(0, rest.find(' ')), 8);
    if (!mode || S_ISDIR(*mode)) subtrees[to_hex(rest.substr(end + 1, id_size))] += copies;
    rest.remove_prefix(end + 1 + id_size);
  }
  return entries;
}

}  // namespace

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::vector<std::string> records_in(std::string_view text, char separator) {
  std::vector<std::string> records;
  for (const auto part : split(text, separator)) {
    if (!part.empty()) records.emplace_back(part);
  }
  return records;
}

std::string id_lines(const ObjectIds& ids, std::string_view prefix) {
  std::string text;
  for (const auto& id : ids) text.append(prefix).append(id).push_back('\n');
  return text;
}

ObjectIds ids_of(const RefValues& refs) {
  ObjectIds ids;
  for (const auto& ref : refs) ids.insert(ref.second);
  return ids;
}

std::string TreeItem::index_info(const std::string& path) const {
  return mode + " " + id + "\t" + path + '\0';
}

std::string Git::require_success(const GitArguments& arguments, SubprocessEnd end) const {
  if (end.status == 0) return std::move(end.out);
  if (end.status == 127) {
    fail(ErrorCode::unsupported, "the agent's commits need git on the host", "install git");
  }
  fail(ErrorCode::io_error,
       "git " + arguments.front() + " failed " + where() + ": " +
           printable(trim(end.err.substr(0, longest_git_error))),
       "check that the disk has room, and run 'git fsck' in the sandbox and on the host");
}

std::string Git::run(const GitArguments& arguments, std::string_view input) const {
  return require_success(arguments, attempt(arguments, {.input = input}));
}

std::string Git::line(const GitArguments& arguments, std::string_view input) const {
  auto text = run(arguments, input);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string Git::line_or_empty(const GitArguments& arguments) const {
  const auto end = attempt(arguments, {});
  return end.status == 0 ? end.out.substr(0, end.out.find('\n')) : "";
}

bool Git::succeeds(const GitArguments& arguments, std::string_view input) const {
  return attempt(arguments, {.input = input}).status == 0;
}

std::string Git::resolve(const std::string& revision) const {
  return line_or_empty({"rev-parse", "--quiet", "--verify", revision});
}

RefValues Git::refs() const {
  RefValues values;
  for (const auto& row : records_in(run({"for-each-ref", "--format=%(objectname) %(refname)"}))) {
    values[row.substr(row.find(' ') + 1)] = row.substr(0, row.find(' '));
  }
  return values;
}

std::map<std::string, std::string> Git::types_of(const ObjectIds& ids) const {
  std::map<std::string, std::string> types;
  if (ids.empty()) return types;
  for (const auto& row : records_in(run({"cat-file", "--batch-check"}, id_lines(ids)))) {
    if (const auto words = records_in(row, ' '); words.size() == 3) types[words[0]] = words[1];
  }
  return types;
}

ObjectIds Git::existing(const ObjectIds& ids) const {
  ObjectIds found;
  for (const auto& typed : types_of(ids)) found.insert(typed.first);
  return found;
}

std::vector<GitObject> Git::read_objects(const ObjectIds& ids) const {
  std::vector<GitObject> objects;
  const auto text = ids.empty() ? "" : run({"cat-file", "--batch"}, id_lines(ids));
  for (std::size_t at = 0; at < text.size();) {
    const auto end = std::min(text.find('\n', at), text.size() - 1);
    const auto words = records_in(std::string_view{text}.substr(at, end - at), ' ');
    at = end + 1;
    if (words.size() != 3) continue;
    const auto size = parse_integer<std::size_t>(words[2]).value_or(0);
    objects.push_back({words[0], words[1], text.substr(at, size)});
    at += objects.back().content.size() + 1;
  }
  return objects;
}

std::string Git::write_object(const std::string& type, std::string_view content) const {
  return line({"hash-object", "-w", "-t", type, "--stdin"}, content);
}

std::string Git::empty_tree() const { return line({"hash-object", "-t", "tree", "--stdin"}); }

bool Git::is_ancestor(const std::string& older, const std::string& newer) const {
  return !older.empty() && !newer.empty() && succeeds({"merge-base", "--is-ancestor", older, newer});
}

ObjectIds Git::reached_among(const ObjectIds& ids) const {
  if (ids.empty()) return {};
  const auto values = ids_of(refs());
  ObjectIds reached;
  ObjectIds others;
  for (const auto& id : ids) (values.contains(id) ? reached : others).insert(id);
  ObjectIds commits;
  for (const auto& [id, type] : types_of(others)) {
    if (type == "commit") commits.insert(id);
  }
  if (commits.empty()) return reached;
  // A commit that a broken fetch left may lack its parents, and then the walk fails.
  const auto walk =
      attempt({"rev-list", "--stdin", "--not", "--all", "--reflog"}, {.input = id_lines(commits)});
  if (walk.status != 0 && commits.size() == 1) return reached;
  if (walk.status != 0) {
    for (const auto& id : commits) reached.merge(reached_among({id}));
    return reached;
  }
  for (const auto& unreached : records_in(walk.out)) commits.erase(unreached);
  reached.merge(commits);
  return reached;
}

std::vector<TreeChange> Git::changes_between(const std::string& from, const std::string& to) const {
  return parse_raw_diff(run({"diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to}));
}

std::vector<TreeChange> Git::staged_against(const std::string& tree) const {
  return parse_raw_diff(run({"diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none",
                             "--ita-invisible-in-index", tree, "--"}));
}

std::set<std::string> Git::changed_by(const std::string& revisions,
                                      const std::vector<std::string>& paths) const {
  std::set<std::string> changed;
  // With -c, a merge changes only what differs from all of its parents.
  for (const auto& path : paths) {
    const auto commits = run({"rev-list", "--full-history", "--stdin", "--", ":(literal)" + path}, revisions);
    const auto names = run(
        {"diff-tree", "--stdin", "--root", "-c", "--name-only", "--no-commit-id", "--", ":(literal)" + path},
        commits);
    if (!trim(names).empty()) changed.insert(path);
  }
  return changed;
}

void Git::require_bounded_tree(const std::string& revision) const {
  std::map<std::string, std::uint64_t> level{{line({"rev-parse", "--verify", revision + "^{tree}"}), 1}};
  std::uint64_t paths = 0;
  for (std::size_t depth = 0; !level.empty(); ++depth) {
    ObjectIds ids;
    for (const auto& counted : level) ids.insert(counted.first);
    std::map<std::string, std::uint64_t> next;
    for (const auto& folder : read_objects(ids)) {
      paths += level[folder.id] * count_subtrees(folder, level[folder.id], next);
    }
    if (paths > tree::max_entries || depth > tree::deepest) {
      fail(ErrorCode::limit_exceeded,
           "the agent's commit " + revision.substr(0, 12) + " has over " + std::to_string(tree::max_entries) +
               " paths, or is over " + std::to_string(tree::deepest) + " folders deep",
           "drop that commit in the sandbox");
    }
    level = std::move(next);
  }
}

// The limits bound what a small hostile object can make git do.
SubprocessEnd BareRepository::attempt(const GitArguments& arguments, Subprocess input) const {
  auto command = snapshot_command(folder_, arguments);
  command.env.emplace_back("GIT_ALLOC_LIMIT=4g");
  command.input = input.input;
  command.input_fd = input.input_fd;
  command.timeout = std::chrono::minutes{30};
  return run_subprocess(std::move(command));
}

}  // namespace sandboxctl::workspace
