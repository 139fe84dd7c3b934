#include <pty.h>

#include <algorithm>

#include "support/caller.h"
#include "support/killer.h"

namespace sandboxctl::test {

TEST_CASE("diff leaves out .git and what the host ignores, and can be narrowed") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig};
  user.on_host("git init -q; echo '*.o' >.gitignore; seq 3 >a; touch kept.o; git add -f kept.o");
  user.start(mode);
  user.as_agent("echo a >>.gitignore; echo 4 >>a; echo 1 >kept.o; touch new.o .git/new; printf '\\0' >bin");
  CHECK(user.must("diff", {"--stat"}) ==
        " .gitignore | 1 +\n a          | 1 +\n bin        | Bin\n kept.o     | 1 +\n"
        " 4 files changed, 3 insertions(+), 0 deletions(-)\n");
  CHECK_THAT(user.must("diff", {"--all"}), Has("b/new.o") && !Has(".git/new"));
  CHECK_THAT(user.must("diff", {"a", "--json"}),
             Has(R"("path":"a")") && Has(R"("kind":"modified")") && Has("+4") && !Has("kept.o"));
  CHECK_THAT(user.call("apply", {"a", "typo"}).err, Has("no change at 'typo'"));
  CHECK(user.must("apply", {"./a"}) == "modified  a\n");
  CHECK(read_text(user.work / "kept.o").empty());
  CHECK_THAT(user.call("diff", {"--max-size", "1"}).err, Has("raise --max-size"));
}

TEST_CASE("on a terminal the diff is coloured, and the agent's escape sequences are not passed on") {
  const Rig rig;
  const Caller user{rig};
  user.start("cow");
  user.as_agent(R"(printf 'plain\n\033[2Jhidden\n' >file)");
  int ours = -1;
  int theirs = -1;
  REQUIRE(::openpty(&ours, &theirs, nullptr, nullptr, nullptr) == 0);
  const Pipe terminal{UniqueFd{ours}, UniqueFd{theirs}};
  Program diff{user.cli({"diff", rig.name}), "", &terminal};
  CHECK_NOTHROW(diff.expect("\x1b[32m+plain\x1b[m\r\n\x1b[32m+?[2Jhidden"));
  CHECK_THAT(user.must("diff"), Has("\n+plain\n+\x1b[2Jhidden\n"));
}

TEST_CASE("a path that both sides changed, added or deleted is a conflict, until it is forced") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig};
  user.on_host("for name in both gone dropped alike mine; do echo old >$name; done");
  user.start(mode);
  user.as_agent("for name in both gone added alike free; do echo agent >$name; done; rm dropped");
  // The size and the time of `both` give nothing away.
  user.on_host(
      "cp -p both ../both; echo own >both; touch -r ../both both; rm gone; echo agent >alike; "
      "for name in added dropped mine; do echo user >$name; done");
  const auto before = host_tree(user.work);

  const auto refused = user.call("apply");
  CHECK(refused.status == 125);
  CHECK_THAT(refused.err,
             Has("4 conflicts with the host's files:\n  added\n  both\n  dropped\n  gone\nhint:"));
  CHECK(host_tree(user.work) == before);
  user.must("apply", {"--force"});
  CHECK(user.on_host("grep . *") ==
        "added:agent\nalike:agent\nboth:agent\nfree:agent\ngone:agent\nmine:user\n");

  user.on_host("echo later >free");
  CHECK(user.must("diff").empty());
}

TEST_CASE("hostile changes write nothing outside the folder, in a .git or as setuid") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig};
  const auto outside = rig.folder("outside");
  write_text(outside / "victim", "safe");
  user.on_host(
      "git init -q; git init -q nested; mkdir folder; touch folder/victim; ln -s ../../outside link; "
      "ln -s ../../outside/victim file-link; ln ../../outside/victim hard-link");
  const auto gits = "tar -c --sort=name .git nested/.git | md5sum";
  const auto gits_before = user.on_host(gits);
  const auto outside_before = host_tree(outside);
  user.start(mode);
  user.as_agent(R"(
    rm -r link folder file-link; mkdir link; ln -s ../../outside folder
    for path in link/victim file-link hard-link .git/config nested/.git/hooks/pre-commit; do echo evil >$path; done
    for git in .GIT '.git ' git~1 new/.git; do mkdir -p "$git"; echo evil >"$git/config"; done
    mkfifo pipe)");
  user.must("exec", {"--user", "root", "--", "bash", "-c", "cp /bin/true setuid; chmod 6755 setuid"});

  CHECK(user.must("apply", {"--all", "--force"}) ==
        "modified  file-link\nadded     folder\ndeleted   folder/victim\nmodified  hard-link\n"
        "deleted   link\nadded     link/victim\nadded     setuid\n");
  user.as_agent("rm -rf nested; echo evil >nested");
  CHECK_THAT(user.call("apply", {"--force"}).err, Has("never removes 'nested/.git'"));
  CHECK(host_tree(outside) == outside_before);
  CHECK(user.on_host(gits) == gits_before);
  CHECK(user.on_host("find . -perm /6000 -o -type p").empty());
}

TEST_CASE("an apply that is killed leaves whole files, and can be run again") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig};
  user.on_host("seq 9999 >changed; touch gone");
  user.start(mode);

  int turn = 0;
  for (const auto* call : {"write", "linkat", "renameat", "unlinkat"}) {
    CAPTURE(mode, call);
    user.as_agent("n=" + std::to_string(++turn) +
                  "; rm -r gone*; mkdir gone$n; seq $n 9999 | tee gone$n/new >changed; echo >>changed");
    const auto before = host_tree(user.work);
    const auto wanted = agent_tree(user);
    kill_at_each(user, call, {"apply", rig.name}, [&] {
      for (const auto& file : host_tree(user.work)) {
        CHECK((std::ranges::count(before, file) + std::ranges::count(wanted, file) > 0 ||
               file.first.ends_with(".sandboxctl-apply")));
      }
    });
    CHECK(differences(host_tree(user.work), wanted) == Words{});
  }
}

}  // namespace sandboxctl::test
