#include <algorithm>
#include <array>
#include <random>

#include "base/folder.h"
#include "support/caller.h"
#include "wire/json.h"

namespace sandboxctl::test {
namespace {

// Makes scripts that edit a tree. There are few names, so that edits meet.
class Editor {
 public:
  explicit Editor(unsigned seed) : random_(seed) {}

  std::string script(int edits) {
    std::string text = R"(
      room() { case $1 in */*) set -- "${1%/*}"; room "$1"; [ -d "$1" ] || { rm -f "$1"; mkdir "$1"; } ;; esac; }
      clear() { room "$1"; rm -rf "$1"; }
      )";
    while (edits-- > 0) text += "{ " + edit() + "; } 2>/dev/null || true\n";
    return text;
  }

  /// Each path that a script has named.
  Words named;

 private:
  std::size_t below(std::size_t count) { return random_() % count; }

  std::string path() {
    constexpr std::array names{"a", "b", "c d", "é\"\\\t", "-\n\xff"};
    std::string text = names.at(below(names.size()));
    for (auto depth = below(3); depth > 0; --depth) text = child_path(text, names.at(below(3)));
    named.push_back(text);
    // A command line must be UTF-8.
    std::string word = "$'./";
    for (const unsigned char byte : text)
      word += {'\\', 'x', "0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    return word + "'";
  }

  std::string content() {
    const auto mark = std::to_string(random_());
    const std::array kinds{"seq 20; echo " + mark, "printf 'no newline " + mark + "'",
                           R"(printf '\0\377)" + mark + "'", R"(printf 'dos\r\n)" + mark + R"(\r\n')",
                           std::string{"true"}};
    return "{ " + kinds.at(below(kinds.size())) + "; }";
  }

  std::string edit() {
    const auto target = path();
    const auto is_file = "[ ! -L " + target + " ] && [ -f " + target + " ] && ";
    switch (below(12)) {
      case 0:
        return "rm -rf " + target;
      case 1:
        return "clear " + target + "; ln -s /nowhere/" + std::to_string(below(3)) + " " + target;
      case 2:
        return is_file + (below(2) == 0 ? "chmod +x " : "chmod -x ") + target;
      case 3:
        return is_file + content() + " >>" + target;
      case 4:
        return is_file + "sed -i 3d " + target;
      case 5:
        return is_file + "touch " + target;
      case 6:
        return "set -- " + target + " " + path() + R"(; [ -e "$1" ] && clear "$2" && mv "$1" "$2")";
      case 7:
        return "clear " + target + "; mkdir " + target + "; " + content() + " >" + target + "/a";
      default:
        return "[ -f " + target + " ] || clear " + target + "; " + content() + " >" + target;
    }
  }

  std::mt19937 random_;
};

bool meets_any(const std::string& path, const Words& others) {
  return std::ranges::any_of(
      others, [&](auto& other) { return is_at_or_below(path, other) || is_at_or_below(other, path); });
}

// By path, whether it is a conflict.
std::map<std::string, bool> changes_of(const Caller& user) {
  std::map<std::string, bool> changes;
  const auto json = wire::Json::parse(user.must("diff", {"--stat", "--json"}));
  for (auto& change : wire::Fields{json, ErrorCode::internal}.objects("changes")) {
    changes[change.bytes("path")] = change.flag("conflict");
  }
  return changes;
}

// Applies all, or where that is refused, each change that meets no conflict. Gives the conflicts.
Words apply_what_can_be(const Caller& user) {
  const auto changes = changes_of(user);
  Words conflicts;
  for (const auto& [path, is_conflict] : changes) {
    if (is_conflict) conflicts.push_back(path);
  }
  const auto before = host_tree(user.work);
  REQUIRE(user.call("apply").status == (conflicts.empty() ? 0 : 125));
  if (conflicts.empty()) return conflicts;
  REQUIRE(differences(host_tree(user.work), before) == Words{});
  Words chosen;
  for (const auto& change : changes) {
    if (!meets_any(change.first, conflicts)) chosen.push_back(change.first);
  }
  if (!chosen.empty()) user.must("apply", Words{"--"} + chosen);
  return conflicts;
}

// A merge or a rename may write a file that the user has edited. Each marked line of it must then still
// exist.
bool has_merged(const Caller& user, const std::string& path) {
  const auto* script = R"sh(marks() { grep -rahoE '[0-9]{5,}' -- "$1" | sort -u; }
                          [ -n "$(marks "../before/$0")" ] && [ -z "$(comm -23 <(marks "../before/$0") <(marks .))" ])sh";
  return run(user.program({"bash", "-c", script, path})).status == 0;
}

// WORKSPACE_SEED explores further.
unsigned seed_for(uid_t uid, const std::string& mode) {
  const auto* chosen = std::getenv("WORKSPACE_SEED");
  return uid + static_cast<unsigned>(mode.size() + (chosen != nullptr ? 10 * std::stoul(chosen) : 0));
}

}  // namespace

TEST_CASE("the host changes only by apply, and then equals both the sandbox and what git makes of the diff") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig, uid};
  Editor editor{seed_for(uid, mode)};
  user.on_host(editor.script(60));
  user.start(mode);
  REQUIRE(user.must("inspect").find(":/workspace:" + mode) != std::string::npos);
  REQUIRE(agent_tree(user) == host_tree(user.work));

  for (int round = 0; round < 8; ++round) {
    CAPTURE(uid, mode, round);
    const auto before = host_tree(user.work);
    user.as_agent(editor.script(1 + (round % 3 * 12)));
    const auto wanted = agent_tree(user);
    REQUIRE(changes_of(user).size() == differences(before, wanted).size());

    write_text(rig.scratch / "patch", user.must("diff"));
    user.on_host(
        "rm -rf ../twin; cp -a . ../twin; cd ../twin; find . -mindepth 1 -type d -empty -delete; "
        "git apply --allow-empty ../../patch");
    REQUIRE(differences(host_tree(user.home / "twin"), wanted) == Words{});
    user.must("apply", {"--dry-run"});
    REQUIRE(differences(host_tree(user.work), before) == Words{});

    user.must("apply");
    REQUIRE(differences(host_tree(user.work), wanted) == Words{});
    REQUIRE(user.must("diff").empty());
  }
  CHECK(user.on_host("find . ! -uid " + std::to_string(uid)).empty());
  user.must("stop");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("when both sides edit, no edit of the user's is lost, and the agent's other edits arrive") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig, uid};
  Editor agent{seed_for(uid, mode) + 1};
  Editor owner{seed_for(uid, mode) + 2};
  user.on_host(agent.script(80));
  user.start(mode);

  Words edited_by_user;
  for (int round = 0; round < 8; ++round) {
    CAPTURE(uid, mode, round);
    const auto agent_had = agent_tree(user);
    user.as_agent(agent.script(6));
    auto agent_has = agent_tree(user);
    const auto user_had = host_tree(user.work);
    user.on_host(owner.script(2));
    auto user_has = host_tree(user.work);
    edited_by_user = edited_by_user + differences(user_had, user_has);

    INFO(user.must("diff", {"--stat"}));
    CAPTURE(owner.named);
    user.on_host("rm -rf ../before; cp -a . ../before");
    const auto conflicts = apply_what_can_be(user);
    for (const auto& path : conflicts) CHECK(meets_any(path, owner.named));
    const auto outcome = host_tree(user.work);
    for (const auto& written : differences(user_has, outcome)) {
      // Once both sides have had the user's version, the agent may go on from it.
      const bool built_on_it = (agent_had.contains(written) ? agent_had.at(written) : "") ==
                               (user_has.contains(written) ? user_has.at(written) : "");
      CAPTURE(written);
      CHECK((built_on_it || std::ranges::count(edited_by_user, written) == 0 || has_merged(user, written)));
    }
    const auto still_different = differences(agent_has, outcome);
    for (const auto& path : differences(agent_had, agent_has)) {
      CAPTURE(path);
      CHECK((meets_any(path, owner.named + conflicts) || std::ranges::count(still_different, path) == 0));
    }
  }
}

}  // namespace sandboxctl::test
