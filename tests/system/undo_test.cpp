// The undo history, and the ignored files that go into it.
#include "support/caller.h"
#include "workspace/history.h"

namespace sandboxctl::test {

TEST_CASE("an undo puts back what apply replaced or deleted, and the agent's work can be applied again") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig};
  user.on_host("mkdir d; seq 9 | tee edited forced >d/gone; chmod +x d/gone; ln -s edited link");
  user.start(mode);
  CHECK_THAT(user.call("apply", {"--undo"}).err, Has("has no apply to undo"));
  user.as_agent("sed -i 1s/1/agent/ edited forced; rm -r d link; echo new >added");
  user.on_host("sed -i 1s/1/user/ forced");
  const auto users = host_tree(user.work);
  const auto agents = agent_tree(user);

  user.must("apply", {"--force"});
  user.must("apply", {"--undo", "--dry-run"});
  CHECK(host_tree(user.work) == agents);
  user.must("apply", {"--undo"});
  CHECK(differences(host_tree(user.work), users) == Words{});
  CHECK_THAT(user.call("stop").err, Has("5 unapplied changes"));
  CHECK_THAT(user.call("apply").err, Has("1 conflict"));
  user.must("apply", {"--force"});
  user.must("stop");

  // The history outlasts the sandbox. It merges the user's later edits, and never overwrites one.
  user.on_host("echo later >>edited; echo mine >added");
  CHECK_THAT(user.call("apply", {"--undo"}).err, Has("1 conflict") && Has("added"));
  CHECK_THAT(user.call("apply", {"--undo", "--force"}).err, Has("cannot be forced"));
  user.on_host("echo new >added");
  user.must("apply", {"--undo"});
  CHECK(differences(host_tree(user.work), users) == Words{"edited"});
  CHECK(user.on_host("head -1 edited; tail -1 edited") == "1\nlater\n");
  CHECK_THAT(user.must("diff"), Has("+new"));
  user.must("apply");
  CHECK(differences(host_tree(user.work), agents) == Words{"edited"});
  CHECK_THAT(user.call("apply").err, Has("no sandbox"));
}

TEST_CASE("a new sandbox never undoes the apply of an earlier one of its name") {
  const Rig rig;
  const Caller earlier{rig, ::geteuid(), "earlier"};
  output_of(earlier.cli(Words{"run", "--mount", ".", "--apply", "-c", "echo 1 >a"} + rig.spec_flags()));
  const Caller user{rig};
  user.start("cow");
  CHECK_THAT(user.call("apply", {"--undo"}).err, Has("has no apply to undo"));
  CHECK(read_text(earlier.work / "a") == "1\n");
}

TEST_CASE("stop names the ignored files that it leaves out, and apply --all still brings them") {
  const Rig rig;
  const Caller user{rig};
  user.on_host(R"(git init -q; printf 'out/\n.env\n' >.gitignore; echo A=1 >.env)");
  user.start("cow", bare, {"--show-secret", ".env"});
  user.as_agent("mkdir out; printf weights >out/model.bin; echo B=2 >>.env");
  CHECK(user.must("diff").empty());
  const auto stopped = user.call("stop");
  CHECK(stopped.status == 0);
  CHECK_THAT(stopped.err, Has("apply --all " + rig.name) && Has(".env (8 B)") && Has("out/ (1 file, 7 B)"));
  CHECK_THAT(user.call("apply").err, Has("add --all"));
  CHECK(user.must("apply", {"--all"}) == "modified  .env\nadded     out/model.bin\n");
  CHECK(user.on_host("cat .env out/model.bin") == "A=1\nB=2\nweights");
}

TEST_CASE("the agent's own ignore rules leave out new files, which are listed, and never a tracked one") {
  const std::string mode = GENERATE("cow", "copy");
  const Rig rig;
  const Caller user{rig};
  user.on_host("git init -q; touch .gitignore; echo old >tracked.log; git add .; git commit -qm first");
  user.start(mode, devcontainer);
  user.as_agent(R"(printf 'node_modules\n*.log\n' >.gitignore; mkdir -p node_modules/a .pytest_cache
                   echo 1 | tee node_modules/a/{b,c} .pytest_cache/v new.log staged.log >tracked.log
                   echo '*' >.pytest_cache/.gitignore; git add -f staged.log)");
  CHECK_THAT(user.call("diff").err, Has("node_modules/ (2 files, 4 B)") && Has("new.log (2 B)"));
  CHECK_THAT(user.must("diff", {"--json"}),
             Has(R"({"by_agent":true,"bytes":4,"files":2,"path":"node_modules/"})"));
  const auto applied = user.call("apply");
  CHECK(applied.out == "modified  .gitignore\nadded     staged.log\nmodified  tracked.log\n");
  CHECK_THAT(applied.err, Has(".pytest_cache/ (2 files, 4 B)") && Has("new.log (2 B)"));
  user.must("fetch");
  CHECK_THAT(user.call("stop").err, Has(".pytest_cache/ (2 files, 4 B)") && Has("node_modules/ (2 files"));
}

TEST_CASE("ignored files that do not fit the undo history make stop refuse, unless they are a cache") {
  const Rig rig;
  const Caller user{rig};
  user.on_host(R"(printf 'out/\nnode_modules/\n' >.gitignore)");
  user.start("cow");
  user.as_agent("mkdir out node_modules; truncate -s 5G out/model.bin node_modules/huge");
  CHECK_THAT(user.call("stop").err, Has("5 GiB of ignored files") && Has("apply --all"));
  user.as_agent("rm out/model.bin");
  const auto stopped = user.call("stop");
  CHECK(stopped.status == 0);
  CHECK_THAT(stopped.err, Has("not kept") && Has("node_modules/ (1 file, 5 GiB)"));
}

TEST_CASE("the undo history drops entries that are over a week old") {
  const Rig rig;
  const workspace::History history{rig.folder("state")};
  const workspace::Changes none{workspace::HostTree{rig.folder("work")}};
  const auto first = history.record({"old", "1"}, workspace::HistoryKind::applied, {{0, &none}});
  const auto aged = workspace::now() - std::chrono::nanoseconds{std::chrono::days{8}}.count();
  fs::rename(first.path, first.path.parent_path() / (std::to_string(aged) + "+applied+1+old"));
  CHECK(history.knows("old"));
  history.record({"new", "2"}, workspace::HistoryKind::applied, {{0, &none}});
  CHECK_FALSE(history.knows("old"));
  CHECK(history.knows("new"));
}

}  // namespace sandboxctl::test
