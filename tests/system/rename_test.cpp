#include "support/caller.h"

namespace sandboxctl::test {

TEST_CASE("folders can be renamed, the diff shows it, and the agent keeps its view after apply") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  CAPTURE(uid);
  const Rig rig;
  const Caller user{rig, uid};
  user.on_host(
      R"(git init -q; mkdir -p src/deep docs; for f in src/a src/b src/gone src/deep/c docs/d; do echo $f >$f; done
                  ln -s a src/link; git add .; git commit -qm first)");
  user.start("cow", devcontainer);
  user.as_agent(R"(git mv src lib; python3 -c 'import os; os.rename("docs", "lib/manual")'
                   echo more >>lib/b; rm lib/gone; cd lib/deep)");
  const auto wanted = agent_tree(user);
  write_text(user.home / "patch", user.must("diff"));
  CHECK_THAT(read_text(user.home / "patch"), Has("rename from src/deep/c\nrename to lib/deep/c\n"));
  user.on_host("cp -a . ../twin; cd ../twin; git apply ../patch");
  CHECK(differences(host_tree(user.home / "twin"), wanted) == Words{});

  CHECK(user.must("apply") ==
        "renamed   src/a => lib/a\nadded     lib/b\nrenamed   src/deep/c => lib/deep/c\nadded     lib/link\n"
        "renamed   docs/d => lib/manual/d\ndeleted   src/b\ndeleted   src/gone\ndeleted   src/link\n");
  CHECK(differences(host_tree(user.work), wanted) == Words{});
  CHECK(user.on_host("ls") == "lib\n");
  CHECK(differences(agent_tree(user), wanted) == Words{});
  CHECK(user.as_agent("cat c; rm ../a") == "src/deep/c\n");
  CHECK(user.must("apply") == "deleted   lib/a\n");
}

TEST_CASE("a renamed folder is saved and forked whole, and the user's edits follow it") {
  const Rig rig;
  const Caller user{rig};
  user.on_host("git init -q; mkdir src; echo a >src/a; echo b >src/b; git add .; git commit -qm first");
  {
    auto box = rig.start({.mounts = {{user.work}}});
    sh(box, "mv src lib; mkdir src; echo new >src/new");
    auto fork = std::move(box.fork().front());
    CHECK(sh(fork, "grep -r '' * | sort") == "lib/a:a\nlib/b:b\nsrc/new:new\n");
    CHECK(fork.diff().patch() == box.diff().patch());
    fork.stop({.force = true});
  }
  user.on_host("echo user >>src/a; rm src/b");
  user.must("apply");
  CHECK(user.on_host("grep -r '' * | sort") == "lib/a:a\nlib/a:user\nlib/b:b\nsrc/new:new\n");
}

TEST_CASE("a move to an ignored path is a move") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig};
  user.on_host(
      "git init -q; echo out/ >.gitignore; mkdir data; echo 1,2 >data/results.csv; echo 3 >data/edited; echo "
      "4 >one");
  output_of(user.cli(
      Words{"run", "--mount", ".:" + mode, "--apply", "-c",
            "mkdir out; mv data out/; echo 5 >>out/data/edited; mv one out/other; echo built >out/made"} +
      rig.spec_flags()));
  CHECK(user.on_host("grep -r '' * | sort") ==
        "out/data/edited:3\nout/data/edited:5\nout/data/results.csv:1,2\nout/other:4\n");
}

}  // namespace sandboxctl::test
