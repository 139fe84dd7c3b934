#include <tuple>

#include "base/text.h"
#include "support/caller.h"
#include "support/remains.h"

namespace sandboxctl::test {
namespace {

constexpr auto make_repository = "git init -qb main; echo one >file; git add .; git commit -qm first";

// Runs the command that a warning offers.
void follow_advice(const Caller& user, const std::string& told) {
  constexpr std::string_view lead = "keep it: sandboxctl ";
  const auto at = told.find(lead);
  REQUIRE(at != std::string::npos);
  const auto line = told.substr(at + lead.size(), told.find('\n', at) - at - lead.size());
  const auto words = split(line, ' ');
  output_of(user.cli({words.begin(), words.end()}));
}

}  // namespace

TEST_CASE("stop refuses until the changes are applied and the commits fetched") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig, uid};
  user.on_host(make_repository);
  const auto settings = "cat .git/config .git/HEAD; ls .git/hooks; git rev-parse main";
  const auto settings_before = user.on_host(settings);
  user.start(mode, devcontainer);
  user.as_agent(R"(
    echo two >file; git commit -qam second; git tag -am v1 v1; git config core.pager evil
    mkdir -p .git/hooks; echo 'touch ran' >.git/hooks/reference-transaction)");
  user.on_host("git commit -q --allow-empty -m mine; git reset -q HEAD@{1}");

  CHECK_THAT(user.call("stop").err, Has("1 unapplied change and unfetched commits on main, tags/v1"));
  user.must("apply");
  const auto refused = user.call("stop", {"--json"});
  CHECK(refused.status == 125);
  CHECK_THAT(refused.out, Has("unsaved_work") && Has("sandboxctl merge"));
  CHECK_THAT(user.must("fetch"), Has("refs/sandboxctl/" + rig.name + "/main\n"));
  user.must("stop");

  CHECK(user.on_host("git fsck --no-dangling; git log --format=%s sandboxctl/" + rig.name + "/tags/v1") ==
        "second\nfirst\n");
  CHECK(user.on_host(settings) == settings_before);
  CHECK(rig.leftovers().empty());
}

TEST_CASE("fetch refuses a commit that would write into .git") {
  const Rig rig;
  const Caller user{rig};
  user.on_host(make_repository);
  user.start("cow", devcontainer);
  user.as_agent(R"(tree=$(printf '040000 tree %s\t.git\n' $(git rev-parse HEAD:) | git mktree)
                   git branch evil $(git commit-tree -m evil $tree))");
  CHECK_THAT(user.call("fetch").err, Has("index-pack failed"));
  CHECK(user.on_host("git for-each-ref refs/sandboxctl").empty());
}

TEST_CASE("the work in a container that has ended can still be applied") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig, uid};
  user.on_host("touch gone");
  user.start(mode);
  user.as_agent("rm gone; echo work >new");
  kill_container(rig.container);
  CHECK_THAT(user.call("stop").err, Has("2 unapplied changes"));
  CHECK(user.must("apply") == "deleted   gone\nadded     new\n");
  CHECK(rig.manager.inspect(rig.name).state == "exited");
  user.must("stop");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("run saves what it did not apply, and says how to get it back") {
  const Rig rig;
  const Caller user{rig};
  user.on_host(make_repository);
  const auto finished = run(user.cli(Words{"run", "--mount", "."} + rig.spec_flags(devcontainer) +
                                     Words{"-c", "echo two >file; git commit -qam second; exit 3"}));
  CHECK(finished.status == 3);
  CHECK(read_text(user.work / "file") == "one\n");
  follow_advice(user, finished.err);
  CHECK(user.on_host("cat file; git log -1 --format=%s; git status --short") == "two\nsecond\n");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("run applies and brings results back, also when the command fails") {
  const Rig rig;
  const Caller user{rig};
  const auto finished =
      run(user.cli(Words{"run", "--mount", ".", "--apply", "-o", "/tmp/report:../results/", "-o",
                         "/tmp/missing:../other"} +
                   rig.spec_flags() + Words{"-c", "echo kept >file; echo failed >/tmp/report; exit 7"}));
  CHECK(finished.status == 7);
  CHECK_THAT(finished.err, Has("/tmp/missing") && Has("added     file"));
  CHECK(user.on_host("cat file ../results/report") == "kept\nfailed\n");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a library's sandbox warns of the changes that its scope saves") {
  const Rig rig;
  std::string warnings;
  const auto note = [&](EventLevel level, std::string_view message) {
    if (level == EventLevel::warning) warnings += message;
  };
  const Manager manager{{.state_dir = rig.state, .on_event = note}};
  std::ignore = manager.start(rig.complete({.mounts = {{rig.folder("work")}}})).shell("touch a b");
  CHECK_THAT(warnings,
             Has("is saved, with 2 unapplied changes") && Has("sandboxctl stop --force " + rig.name));
  manager.stop(rig.name, {.force = true});
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
