#include "workspace/git/graft.h"

#include <algorithm>

#include "base/atomic_file.h"
#include "base/folder.h"
#include "base/text.h"

// The file `grafts-1` has a line for each object: its id in the sandbox and on the host.
namespace sandboxctl::workspace {
namespace {

constexpr auto grafts_file = "grafts-1";
constexpr std::size_t max_grafted = 10'000;

class Grafter {
 public:
  Grafter(AgentRepository& agent, const StartRepository& start, const ScratchRepository& git)
      : git_(git), prefix_(start.prefix), root_(agent.start_head()), empty_(git.empty_tree()) {
    const auto recorded = recorded_grafts(agent.tracked().state);
    const auto earlier = recorded.find(root_);
    base_ = earlier != recorded.end() ? earlier->second : start.host_head;
    if (!base_.empty() && !git_.succeeds({"rev-list", "--objects", "--quiet", "-n1", base_})) {
      base_ = stand_in_for_base(agent.user()->resolve("HEAD"));
    }
    if (!root_.empty()) grafted[root_] = base_;
  }

  void rewrite(std::vector<Tip>& tips) {
    ObjectIds ids;
    for (const auto& tip : tips) {
      ids.insert(tip.id);
      if (tip.is_stash) untracked_.insert(git_.resolve(tip.id + "^3"));
    }
    const auto rows = records_in(
        git_.run({"rev-list", "--topo-order", "--reverse", "--parents", "--stdin"}, id_lines(ids)));
    if (rows.size() > max_grafted) {
      fail(ErrorCode::limit_exceeded,
           "the agent has over " + std::to_string(max_grafted) + " commits in the subfolder " +
               printable(prefix_),
           "delete the refs that are not its own work, or squash them");
    }
    for (const auto& row : rows) rewrite_commit(records_in(row, ' '));
    for (auto& tip : tips) tip.id = rewrite_tag(tip.id);
  }

  std::map<std::string, std::string> grafted;

 private:
  // The user has rewritten the starting commit and pruned it.
  [[nodiscard]] std::string stand_in_for_base(const std::string& head) const {
    const auto tree = place(head, prefix_, root_.empty() ? empty_ : git_.resolve(root_ + "^{tree}"));
    if (!head.empty() && tree == git_.resolve(head + "^{tree}")) return head;
    return git_.fixed_commit(tree, head, "The subfolder as the agent got it");
  }

  // Gives `outer`, which may be no tree at all, with `inner` at `path`.
  [[nodiscard]] std::string place(const std::string& outer, const std::string& path,
                                  const std::string& inner) const {
    if (path.empty()) return inner;
    const auto name = path.substr(0, path.find('/'));
    std::string kept;
    std::string old;
    for (const auto& row : records_in(outer.empty() ? "" : git_.run({"ls-tree", "-z", outer}), '\0')) {
      const auto tab = row.find('\t');
      const auto words = records_in(row.substr(0, tab), ' ');
      if (row.substr(tab + 1) != name) kept += row + '\0';
      if (row.substr(tab + 1) == name && words.at(1) == "tree") old = words.at(2);
    }
    const auto child = place(old, path.substr(std::min(path.size(), name.size() + 1)), inner);
    if (child != empty_) kept += "040000 tree " + child + "\t" + name + '\0';
    return git_.line({"mktree", "-z", "--missing"}, kept);
  }

  // Takes a commit and its parents. A stash keeps its untracked files in a commit with no others.
  void rewrite_commit(const std::vector<std::string>& ids) {
    const auto& id = ids.front();
    if (grafted.contains(id)) return;
    const auto outer = untracked_.contains(id) ? "" : base_;
    std::vector<std::string> parents;
    for (std::size_t at = 1; at < ids.size(); ++at) parents.push_back(grafted.at(ids[at]));
    if (parents.empty()) parents.push_back(outer);
    std::erase(parents, "");
    const auto text = git_.run({"cat-file", "commit", id});
    const auto tree = text.substr(std::string_view{"tree "}.size(), id.size());
    grafted[id] = git_.write_object("commit", rewritten_commit(text, place(outer, prefix_, tree), parents));
  }

  std::string rewrite_tag(const std::string& id, int depth = 0) {
    constexpr int deepest_tag = 16;
    if (const auto known = grafted.find(id); known != grafted.end())
      return known->second.empty() ? id : known->second;
    if (depth > deepest_tag || git_.line({"cat-file", "-t", id}) != "tag") return id;
    auto text = git_.run({"cat-file", "tag", id});
    const auto at = std::string_view{"object "}.size();
    text.replace(at, id.size(), rewrite_tag(text.substr(at, id.size()), depth + 1));
    return grafted[id] = git_.write_object("tag", text);
  }

  const ScratchRepository& git_;
  std::string prefix_, root_, empty_, base_;
  ObjectIds untracked_;
};

}  // namespace

void graft(AgentRepository& agent, const ScratchRepository& git, std::vector<Tip>& tips) {
  const auto& start = agent.place().start;
  if (!start) return;
  Grafter grafter{agent, *start, git};
  grafter.rewrite(tips);
  grafter.grafted.merge(recorded_grafts(agent.tracked().state));
  std::string text;
  for (const auto& [from, to] : grafter.grafted) text.append(from).append(" ").append(to).push_back('\n');
  replace_file(agent.tracked().state / grafts_file, text);
}

std::map<std::string, std::string> recorded_grafts(const std::filesystem::path& state) {
  std::map<std::string, std::string> grafts;
  for (const auto& row : records_in(read_whole_file(state / grafts_file).value_or(""))) {
    if (const auto ids = records_in(row, ' '); ids.size() == 2) grafts[ids[0]] = ids[1];
  }
  return grafts;
}

std::string rewritten_commit(const std::string& text, const std::string& tree,
                             const std::vector<std::string>& parents, const std::string& committer) {
  auto result = "tree " + tree + "\n";
  for (const auto& parent : parents) result.append("parent ").append(parent).push_back('\n');
  const auto end = std::min(text.find("\n\n"), text.size());
  for (const auto& line : records_in(std::string_view{text}.substr(0, end))) {
    if (line.starts_with("committer ") && !committer.empty()) {
      result.append("committer ").append(committer).push_back('\n');
    } else if (line.starts_with("author ") || line.starts_with("committer ") ||
               line.starts_with("encoding ")) {
      result.append(line).push_back('\n');
    }
  }
  return result + (end < text.size() ? text.substr(end + 1) : "\n");
}

}  // namespace sandboxctl::workspace
