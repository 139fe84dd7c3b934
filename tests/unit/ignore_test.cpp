#include "workspace/ignore.h"

#include <array>
#include <random>

#include "base/text.h"
#include "support/caller.h"
#include "support/saved_text.h"
#include "workspace/build_context.h"
#include "workspace/git_config.h"

namespace sandboxctl::test {

TEST_CASE("random ignore files name what they name for git") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("git init -q; mkdir -p {a,b}/{a,b}; touch {.,a,b,{a,b}/{a,b}}/{x.o,y,'z z','#'}");
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto pick = [&](const Words& choices) { return choices[random() % choices.size()]; };
  const Words names{"a", "b", "*", "**", "*.o", "?", "[a-y]", "[!a]", "z\\ z", "\\#", "#", "y"};

  for (int round = 0; round < 150; ++round) {
    std::string shown;
    for (const auto* path : {".git/info/exclude", ".gitignore", "a/.gitignore"}) {
      auto text = pick({"", "", "\xEF\xBB\xBF"});
      for (auto lines = random() % 4; lines > 0; --lines) {
        text += pick({"", "", "!"}) + pick({"", "", "/"}) + pick(names);
        for (auto more = random() % 4; more > 1; --more) text += "/" + pick(names);
        text += pick({"", "", "/"}) + pick({"\n", "\r\n", "  \n", "\n\n"});
      }
      write_text(user.work / path, text);
      shown.append(path).append(":\n").append(text).append("\n");
    }
    const workspace::HostTree host{user.work};
    workspace::IgnoreRules rules{host};
    std::string ours;
    for (const auto& path : host.leaves("")) {
      if (!rules.ignores(path, false)) ours += path + "\n";
    }
    INFO(shown);
    REQUIRE(ours == user.on_host("git ls-files --others --exclude-standard"));
  }
}

TEST_CASE("a git config loses its credentials and nothing else") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[remote \"o\"]\r\n\turl = https://me:p@ss@h/r\r\n", "[remote \"o\"]\r\n\turl = https://h/r\r\n"},
      {"url = https://token@h/r@v1\n", "url = https://h/r@v1\n"},
      {"url = ssh://git@h/r\nurl = git@h:r\n", "url = ssh://git@h/r\nurl = git@h:r\n"},
      {"[url \"https://x:y@h/\"]\ninsteadOf = h:\n", "[url \"https://h/\"]\ninsteadOf = h:\n"},
      {"[http]\nextraHeader = a \\\n b\nversion = 2\n", "[http]\nversion = 2\n"},
      {"[http] extraheader = a\n# token = b\n", "[http]\n"},
      {"[Credential \"h\"]\nhelper = x\n[core]\nbare = false", "[core]\nbare = false"}};
  for (const auto& [config, clean] : cases) CHECK(workspace::without_credentials(config) == clean);
}

TEST_CASE("a .sandboxignore means the same however it was saved, or is refused") {
  const Rig rig;
  const auto work = rig.folder("work");
  const auto ignored_by = [&](const std::string& text) {
    write_text(work / ".sandboxignore", text);
    const workspace::HostTree host{work};
    workspace::IgnoreRules rules{host};
    Words paths{"notes", "src/notes", "private/key", "a.db", "kept.db", "odd # name"};
    std::erase_if(paths, [&](const std::string& path) { return !rules.ignores(path, false); });
    return paths;
  };
  for (const auto& saved :
       ways_to_save("./notes\n# caf\xe9\n  private/\u00a0\n*.db\n!./kept.db\nodd \\# name\n"))
    CHECK(ignored_by(saved) == Words{"notes", "private/key", "a.db", "odd # name"});
  CHECK_FAILS(ignored_by(as_utf16("notes\n")), ".sandboxignore:1: this is not a line of UTF-8");
  CHECK_FAILS(ignored_by("notes\nprivate\\key"), ".sandboxignore:2: a backslash");
  CHECK_FAILS(ignored_by("\"notes\""), "the quotes would be part of the name");
  CHECK_FAILS(ignored_by("[abc"), "never closed");
  CHECK_FAILS(ignored_by((work / "notes").string()), "counts from this file's folder");
  CHECK_FAILS(ignored_by("notes # mine"), ".sandboxignore:1: a comment cannot follow");
}

TEST_CASE("a .dockerignore in UTF-16 is refused, since it would ignore nothing") {
  const Rig rig;
  write_text(rig.folder("work") / ".dockerignore", as_utf16(".env\n"));
  CHECK_FAILS(workspace::scan_build_context({rig.folder("work"), rig.folder("work") / "Dockerfile"}, {}),
              ".dockerignore:1: this is not a line of UTF-8");
}

TEST_CASE("a .dockerignore reads the same with any line ending") {
  const std::string end = GENERATE("\n", "\r\n", "\r");
  const workspace::DockerIgnore rules{"# secrets" + end + ".env*" + end + "!.env.example" + end};
  CHECK(rules.ignores(".env"));
  CHECK(!rules.ignores(".env.example"));
}

}  // namespace sandboxctl::test
