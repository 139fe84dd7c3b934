#include "workspace/git/staged.h"

#include <boost/endian/conversion.hpp>

#include <algorithm>

#include "base/folder.h"
#include "base/text.h"
#include "workspace/start/index_file.h"
#include "workspace/start/snapshot_git.h"

namespace sandboxctl::workspace {
namespace {

using StagedFiles = std::vector<TreeChange>;

// Past this, one walk of all the history is quicker than matching each path.
constexpr std::size_t max_pathspecs = 200;

std::pair<std::int64_t, std::int64_t> staged_file_time(const IndexFile::Entry& entry) {
  const auto* fields = reinterpret_cast<const unsigned char*>(entry.fields.data());
  return {boost::endian::load_big_u32(fields + 8), boost::endian::load_big_u32(fields + 12)};
}

std::pair<std::int64_t, std::int64_t> guest_file_time(const tree::Entry& entry) {
  return {entry.modified.tv_sec, entry.modified.tv_nsec};
}

// Drops the files whose blob `git` has at that path, in an index or in the history of `revisions`.
void drop_those_kept_by(const Git& git, GitArguments revisions, const std::string& prefix,
                        StagedFiles& files) {
  ObjectIds ids;
  for (const auto& file : files) ids.insert(file.after.id);
  ids = git.existing(ids);
  if (ids.empty()) return;
  const auto drop_listed = [&](const std::string& text) {
    for (const auto line : split(text, '\n')) ids.erase(std::string{line.substr(0, line.find(' '))});
  };
  const auto present = ids;
  drop_listed(git.attempt({"rev-list", "--objects", "--indexed-objects"}, {}).out);
  revisions.insert(revisions.begin(), {"rev-list", "--objects", "--full-history"});
  revisions.emplace_back("--");
  for (const auto& file : files) {
    if (ids.size() <= max_pathspecs && ids.contains(file.after.id)) {
      revisions.push_back(":(literal)" + child_path(prefix, file.path));
    }
  }
  if (!ids.empty()) drop_listed(git.attempt(revisions, {}).out);
  std::erase_if(files,
                [&](auto& file) { return present.contains(file.after.id) && !ids.contains(file.after.id); });
}

class StagedWork {
 public:
  StagedWork(AgentRepository& agent, std::string folder) : agent_(agent), folder_(std::move(folder)) {}

  [[nodiscard]] const std::string& head() const { return agent_.refs().heads.at(folder_).id; }

  /// Gives an empty text if the quarantine lacks it.
  [[nodiscard]] std::string head_tree() const {
    const auto& git = agent_.quarantine();
    if (head().empty()) return git.empty_tree();
    auto tree = git.resolve(head() + "^{tree}");
    if (tree.empty()) tree = git.resolve(agent_.id_on_host(head()) + ":" + agent_.prefix());
    if (!tree.empty() && head() != agent_.start_head()) git.require_bounded_tree(tree);
    return tree;
  }

  [[nodiscard]] bool is_among(StagedFiles files) const {
    std::erase_if(files, [](const TreeChange& file) { return file.is_unmerged || !file.after.is_blob(); });
    drop_those_in_work_tree(files);
    const auto& start = agent_.place().start;
    if (start && uses_sha256(start->snapshot) == agent_.refs().sha256) {
      drop_those_kept_by(BareRepository{start->snapshot}, {"--all", "--reflog"}, "", files);
    }
    if (const auto* user = agent_.user(); user != nullptr && user->is_sha256() == agent_.refs().sha256) {
      drop_those_kept_by(*user, {"--all", "--reflog"}, agent_.prefix(), files);
    }
    return !files.empty();
  }

 private:
  void drop_those_in_work_tree(StagedFiles& files) const {
    const auto top = agent_.work_tree_of(folder_);
    if (!top || files.empty()) return;
    std::vector<std::string> paths;
    for (const auto& file : files) paths.push_back(child_path(*top, file.path));
    const auto found = agent_.mount().list(&paths);
    const auto verdicts = classify_by_status(*top, found);
    std::vector<tree::Entry> unsure;
    for (const auto& [path, entry] : found) {
      if (!verdicts.contains(path)) unsure.push_back(entry);
    }
    auto ids = blob_ids_of(unsure);
    std::erase_if(files, [&](const TreeChange& file) {
      const auto path = child_path(*top, file.path);
      return verdicts.contains(path) ? verdicts.at(path) : ids[path] == file.after.id;
    });
  }

  // Says of each file whether it is as staged, where its size and time can tell. Git's own rule is that a
  // file as new as the index may have been written again within the same tick.
  [[nodiscard]] std::map<std::string, bool> classify_by_status(const std::string& top,
                                                               const GuestFiles& found) const {
    std::map<std::string, bool> verdicts;
    std::optional<IndexFile> index;
    try {
      index.emplace(agent_.quarantine().folder());
    } catch (const Error&) {
      return verdicts;
    }
    const auto written = guest_file_time(agent_.files().at(child_path(folder_, "index")));
    for (const auto& [path, file] : found) {
      if (path.size() <= top.size()) continue;
      const auto* entry = index->find(path.substr(top.empty() ? 0 : top.size() + 1));
      if (entry == nullptr || entry->size() == 0) continue;
      const auto time = guest_file_time(file);
      if (file.kind == tree::Kind::file && entry->size() != static_cast<std::uint32_t>(file.size)) {
        verdicts[path] = false;
      } else if (staged_file_time(*entry) == time && time < written) {
        verdicts[path] = true;
      }
    }
    return verdicts;
  }

  [[nodiscard]] std::map<std::string, std::string> blob_ids_of(
      const std::vector<tree::Entry>& entries) const {
    const auto& git = agent_.quarantine();
    std::map<std::string, std::string> ids;
    std::map<std::string, std::string> copies;
    for (const auto& entry : entries) {
      if (entry.kind == tree::Kind::link)
        ids[entry.path] = git.line({"hash-object", "--stdin"}, entry.target);
      if (entry.kind == tree::Kind::file)
        copies.emplace(entry.path, "staged/" + std::to_string(copies.size()));
    }
    if (copies.empty()) return ids;
    agent_.mount().copy(copies, git.folder());
    std::string names;
    for (const auto& copy : copies) names += copy.second + "\n";
    const auto hashed = records_in(git.run({"hash-object", "--no-filters", "--stdin-paths"}, names));
    for (std::size_t at = 0; const auto& copy : copies) ids[copy.first] = hashed.at(at++);
    std::filesystem::remove_all(git.folder() / "staged");
    return ids;
  }

  AgentRepository& agent_;
  std::string folder_;
};

}  // namespace

bool has_staged_work(AgentRepository& agent, const std::string& folder) {
  const StagedWork work{agent, folder};
  StagedFiles files;
  try {
    const auto tree = work.head_tree();
    if (tree.empty() || !agent.load_index(folder)) return false;
    files = agent.quarantine().staged_against(tree);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::io_error && error.code() != ErrorCode::limit_exceeded) throw;
    return true;
  }
  return work.is_among(std::move(files));
}

std::optional<Tip> commit_staged_work(AgentRepository& agent, const std::string& folder) {
  const StagedWork work{agent, folder};
  const auto tree = work.head_tree();
  if (tree.empty() || !agent.load_index(folder)) return std::nullopt;
  const auto& git = agent.quarantine();
  const auto files = git.staged_against(tree);
  if (!work.is_among(files)) return std::nullopt;
  std::string edits;
  for (const auto& file : files) {
    if (!file.is_unmerged) edits += file.after.index_info(file.path);
  }
  const auto name = child_path(folder, "index");
  return Tip{name, "refs/" + name,
             git.fixed_commit(git.edit_tree(tree, edits), work.head(), "The agent's staged changes")};
}

}  // namespace sandboxctl::workspace
