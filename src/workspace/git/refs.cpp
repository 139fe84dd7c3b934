#include "workspace/git/refs.h"

#include <algorithm>

#include "base/atomic_file.h"
#include "base/folder.h"
#include "base/text.h"
#include "workspace/git/discovery.h"

namespace sandboxctl::workspace {
namespace {

constexpr std::size_t max_agent_refs = 1'000'000;
constexpr std::size_t longest_ref_part = 250, longest_ref = 1000;

// These are the rules of `git check-ref-format`. Git itself ignores a ref that breaks them.
bool is_valid_ref(std::string_view name) {
  const auto is_refused = [](unsigned char letter) {
    return letter <= ' ' || letter == 0x7f ||
           std::string_view{"~^:?*[\\"}.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const auto is_bad_part = [](std::string_view part) {
    return part.empty() || part.starts_with('.') || part.ends_with(".lock");
  };
  return name.starts_with("refs/") && !name.ends_with('.') && !contains(name, "..") &&
         !contains(name, "@{") && std::ranges::none_of(name, is_refused) &&
         std::ranges::none_of(split(name, '/'), is_bad_part);
}

bool fits_in_a_path(std::string_view name) {
  return name.size() <= longest_ref &&
         std::ranges::all_of(split(name, '/'), [](auto part) { return part.size() <= longest_ref_part; });
}

std::string short_ref_name(std::string_view ref) {
  for (const std::string_view prefix : {"refs/heads/", "refs/"}) {
    if (ref.starts_with(prefix)) return std::string{ref.substr(prefix.size())};
  }
  return std::string{ref};
}

// Gives the part of a path that is below its work tree's own folder.
std::string_view below_worktree(std::string_view path) {
  constexpr std::string_view prefix = "worktrees/";
  const auto slash = path.find('/', prefix.size());
  return path.starts_with(prefix) && slash != std::string_view::npos ? path.substr(slash + 1) : path;
}

bool is_autostash_file(std::string_view path) {
  const auto name = below_worktree(path);
  return name == "MERGE_AUTOSTASH" || name == "rebase-merge/autostash" || name == "rebase-apply/autostash";
}

class RefParser {
 public:
  explicit RefParser(std::map<std::string, std::string> texts) : texts_(std::move(texts)) {
    refs_.sha256 = config_text_value(texts_["config"], "objectformat") == "sha256";
    // The ids have the last word, so that no ref is overlooked because of how the config is written.
    for (const auto& [path, text] : texts_) {
      if (path != "HEAD" && path != "packed-refs" && !path.starts_with("refs/")) continue;
      const auto line = std::string_view{text}.substr(text.starts_with('#') ? text.find('\n') + 1 : 0);
      const auto word = line.substr(0, line.find_first_of(" \n"));
      if (is_object_id(word) && word.size() == 64) refs_.sha256 = true;
    }
  }

  AgentRefs parse() {
    parse_packed_refs();
    for (const auto& [path, text] : texts_) {
      if (is_valid_ref(path) && text.starts_with("ref:")) refs_.refs.erase(path);
      const auto id = id_in(text);
      if (is_valid_ref(path) && !id.empty()) refs_.refs[path] = id;
      if (is_autostash_file(path) && !id.empty()) refs_.autostashes[path] = id;
    }
    for (const auto& [path, text] : texts_) {
      if (below_worktree(path) == "HEAD") refs_.heads[parent_path(path)] = head_in(text);
    }
    parse_stashes();
    for (const auto line : split(texts_["shallow"], '\n')) refs_.shallow.insert(id_in(line));
    refs_.shallow.erase("");
    refs_.alternates = records_in(texts_["objects/info/alternates"]);
    return std::move(refs_);
  }

 private:
  [[nodiscard]] std::string id_in(std::string_view text) const {
    const auto word = text.substr(0, text.find_first_of(" \t\r\n"));
    const bool is_id = is_object_id(word) && (word.size() == 64) == refs_.sha256 &&
                       word.find_first_not_of('0') != std::string_view::npos;
    return is_id ? std::string{word} : "";
  }

  void parse_packed_refs() {
    for (const auto line : split(texts_["packed-refs"], '\n')) {
      if (line.starts_with('^')) refs_.peeled.insert(id_in(line.substr(1)));
      const auto name = line.substr(line.find(' ') + 1);
      if (auto id = id_in(line); !id.empty() && is_valid_ref(name))
        refs_.refs[std::string{name}] = std::move(id);
    }
  }

  [[nodiscard]] AgentRefs::Head head_in(std::string_view text) const {
    if (!text.starts_with("ref:")) return {.id = id_in(text)};
    std::string branch{trim(text.substr(4))};
    if (const auto link = texts_.find(branch); link != texts_.end() && link->second.starts_with("ref:")) {
      branch = trim(std::string_view{link->second}.substr(4));
    }
    if (!is_valid_ref(branch)) return {};
    const auto found = refs_.refs.find(branch);
    return {branch, found == refs_.refs.end() ? "" : found->second};
  }

  // Each line of the log starts with the old value and the new one.
  void parse_stashes() {
    const auto newest = refs_.refs.extract("refs/stash");
    if (newest.empty()) return;
    for (const auto line : split(texts_["logs/refs/stash"], '\n')) {
      if (auto id = id_in(line.substr(line.find(' ') + 1)); !id.empty())
        refs_.stashes.push_back(std::move(id));
    }
    if (refs_.stashes.empty() || refs_.stashes.back() != newest.mapped())
      refs_.stashes.push_back(newest.mapped());
    std::ranges::reverse(refs_.stashes);
  }

  std::map<std::string, std::string> texts_;
  AgentRefs refs_;
};

}  // namespace

std::vector<Tip> AgentRefs::tips() const {
  std::vector<Tip> all;
  all.reserve(refs.size());
  for (const auto& [ref, id] : refs) all.push_back({short_ref_name(ref), ref, id});
  for (std::size_t at = 0; at < stashes.size(); ++at) {
    const auto number = std::to_string(at);
    all.push_back(
        {"stash@{" + number + "}", at == 0 ? "refs/stash" : "refs/stash-" + number, stashes[at], true});
  }
  for (const auto& [path, id] : autostashes) all.push_back({path, "refs/" + path, id, true});
  const auto named = ids_of(refs);
  for (const auto& [folder, head] : heads) {
    if (head.id.empty() || named.contains(head.id)) continue;
    const auto name = child_path(folder, "HEAD");
    all.push_back({name, folder.empty() ? name : "refs/" + name, head.id});
  }
  return all;
}

bool describes_work(const std::string& path) {
  const auto name = below_worktree(path);
  return name == "HEAD" || name == "index" || path == "packed-refs" || path == "logs/refs/stash" ||
         path.starts_with("refs/") || path.starts_with("reftable/") || is_autostash_file(path);
}

AgentRefs read_agent_refs(const GuestFolder& folder, const GuestFiles& files) {
  std::vector<std::string> paths{"config", "shallow", "objects/info/alternates"};
  for (const auto& file : files) {
    const auto& path = file.first;
    if (describes_work(path) && below_worktree(path) != "index" && !path.starts_with("reftable/")) {
      paths.push_back(path);
    }
  }
  auto texts = folder.read(paths);
  if (const auto head = files.find("HEAD"); head != files.end() && head->second.kind == tree::Kind::link) {
    texts["HEAD"] = "ref: " + head->second.target;
  }
  auto refs = RefParser{std::move(texts)}.parse();
  if (refs.refs.size() + refs.stashes.size() > max_agent_refs) {
    fail(ErrorCode::limit_exceeded,
         "a repository of the agent's has over " + std::to_string(max_agent_refs) + " refs",
         "delete some in the sandbox");
  }
  return refs;
}

void read_reftable(const BareRepository& git, AgentRefs& refs) {
  replace_file(
      git.folder() / "config",
      std::string{"[core]\nbare = true\nrepositoryformatversion = 1\n[extensions]\nrefstorage = reftable\n"} +
          (refs.sha256 ? "objectformat = sha256\n" : ""));
  if (!git.succeeds({"rev-parse", "--git-dir"})) {
    fail(ErrorCode::unsupported,
         "the host's git cannot read a repository of the agent's in the reftable format",
         "install git 2.45 or later, or run 'git refs migrate --ref-format=files' in the sandbox");
  }
  refs.refs = git.refs();
  refs.heads[""] = {git.line_or_empty({"symbolic-ref", "--quiet", "HEAD"}), git.resolve("HEAD")};
  if (refs.refs.erase("refs/stash") > 0) refs.stashes = records_in(git.run({"rev-list", "-g", "refs/stash"}));
  if (auto id = git.resolve("MERGE_AUTOSTASH"); !id.empty())
    refs.autostashes["MERGE_AUTOSTASH"] = std::move(id);
}

std::vector<std::string> clashing_refs(const RefValues& others, const std::string& ref) {
  std::vector<std::string> found;
  for (auto outer = ref; !outer.empty(); outer = parent_path(outer)) {
    if (others.contains(outer)) found.push_back(outer);
  }
  for (auto inner = others.lower_bound(ref + "/"); inner != others.end() && is_at_or_below(inner->first, ref);
       ++inner) {
    found.push_back(inner->first);
  }
  return found;
}

std::vector<std::string> fetched_names(const std::vector<Tip>& tips) {
  std::vector<std::string> names;
  RefValues taken;
  for (const auto& tip : tips) {
    auto name = short_ref_name(tip.ref);
    if (!is_valid_ref("refs/" + name) || !fits_in_a_path(name)) name = tip.id;
    auto flat = name.substr(0, longest_ref_part / 2);
    std::ranges::replace(flat, '/', '-');
    for (std::size_t number = 2; !clashing_refs(taken, name).empty(); ++number) {
      name = flat + "-" + std::to_string(number == 2 ? number : taken.size() + number);
    }
    taken[name] = tip.id;
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace sandboxctl::workspace
