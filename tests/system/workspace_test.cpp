#include <unistd.h>

#include <tuple>

#include "base/text.h"
#include "support/caller.h"
#include "support/faulty_engine.h"
#include "support/remains.h"

namespace sandboxctl::test {

TEST_CASE("each mode works at an odd path, keeps the owner and leaves nothing, whatever root inside did") {
  const uid_t uid = GENERATE(from_range(possible_callers()));
  const std::string mode = GENERATE("cow", "copy", "rw", "ro");
  CAPTURE(uid, mode);
  const Rig rig;
  const Caller user{rig, uid, "a b,c:d \"e\" 'é' \\"};
  user.on_host("echo old >file; chmod 600 file; chmod 700 .");
  CHECK(user.start(mode).empty());
  const auto volumes = volumes_of(rig.container);
  const bool waits = mode == "cow" || mode == "copy";
  const bool is_local_overlay = mode == "cow" && is_on_local_engine() && uid == 0;
  // Only Docker lists the private volume, which keeps the shells' state.
  CHECK(volumes.size() == (waits && !is_local_overlay ? 1U : 0U) + (is_on_local_engine() ? 0U : 1U));

  CHECK(user.as_agent("cat file") == "old\n");
  CHECK(user.call("shell", {"-c", "echo new >file && mkdir d && touch d/added"}).status ==
        (mode == "ro" ? 1 : 0));
  CHECK(read_text(user.work / "file") == (mode == "rw" ? "new\n" : "old\n"));
  if (waits) {
    CHECK(user.must("apply") == "added     d/added\nmodified  file\n");
    user.must("exec", {"--user", "root", "--", "bash", "-ec", "mkdir -p r/s; touch r/s/t; chmod 0 r/s r"});
    CHECK(user.must("diff", {"--stat"}).starts_with(" r/s/t | 0\n"));
  }
  CHECK(user.on_host("stat -c %a . file; find . ! -uid " + std::to_string(uid)) == "700\n600\n");

  user.must("stop", {"--force"});
  CHECK(rig.leftovers().empty());
  CHECK_THAT(read_text("/proc/self/mountinfo"), !Has(rig.state));
  for (const auto& volume : volumes) CHECK_FALSE(has_volume(volume));
}

TEST_CASE("a single file can be mounted, and applied") {
  const Rig rig;
  const auto folder = rig.folder("work");
  write_text(folder / "notes.txt", "old\n");
  write_text(folder / "neighbour", "mine\n");
  auto box = rig.start({.mounts = {{folder / "notes.txt"}}});
  CHECK(sh(box, "pwd; ls; sed -i s/old/new/ notes.txt; touch other") == "/workspace\nnotes.txt\n");
  CHECK_THAT(box.diff().patch(), Has("+++ b/notes.txt\n@@ -1 +1 @@\n-old\n+new\n"));
  CHECK(box.apply().changes.size() == 1);
  CHECK(read_text(folder / "notes.txt") == "new\n");
  CHECK(host_tree(folder).size() == 2);
}

TEST_CASE("several mounts share one diff, and one inside another is no change of the outer") {
  const Rig rig;
  const auto app = rig.folder("top/app");
  const auto data = rig.folder("top/data");
  auto box = rig.start({.mounts = {{app}, {data, "/workspace/data", MountMode::copy}}});
  sh(box, "echo 1 >one; echo 2 >data/two");
  const auto diff = box.apply();
  CHECK(diff.root == rig.scratch / "top");
  CHECK(differences(host_tree(diff.root), {}) == Words{"app/one", "data/two"});
  CHECK_FALSE(fs::exists(app / "data"));
}

TEST_CASE("a copy leaves out secrets and what is ignored, says so, and does not count them as deleted") {
  const bool is_repository = GENERATE(false, true);
  const Rig rig;
  const Caller user{rig};
  user.on_host(R"(
    mkdir build sub; printf 'build/\r\n*.log\r\n' >.gitignore; printf 'notes\n!.env.test\n' >.sandboxignore
    touch build/o sub/x.log notes .env .env.example .env.test sub/id_rsa main.c
    printf -- '-----BEGIN %s KEY-----\n%070d\n' 'OPENSSH PRIVATE' 0 >sub/deploy)");
  if (is_repository) user.on_host("git init -q; git remote add origin https://me:hunter2@example.invalid/r");
  const auto before = host_tree(user.work);

  const auto told = user.start("copy");
  CHECK_THAT(told,
             Has("secrets: .env, sub/deploy, sub/id_rsa;") && Has("ignored: build/, notes, sub/x.log\n"));
  CHECK(differences(agent_tree(user), {}) ==
        Words{".env.example", ".env.test", ".gitignore", ".sandboxignore", "main.c"});
  if (is_repository) {
    CHECK_THAT(user.as_agent("cat .git/config"), Has("https://example.invalid/r") && !Has("hunter2"));
  }
  CHECK(user.must("diff", {"--all"}).empty());
  user.as_agent("rm -r sub; echo mine >.env");
  CHECK_THAT(user.call("apply").err, Has("1 conflict") && Has(".env"));
  CHECK(host_tree(user.work) == before);
}

TEST_CASE("where the engine sees other files, cow becomes copy and rw and ro are refused", "[root][docker]") {
  const bool has_the_path = GENERATE(false, true);
  const Rig rig;
  const auto folder = rig.folder("ours/work");
  write_text(folder / "file", "ours");
  const auto ours = rig.scratch.string() + "/ours";
  // The engine is told of another machine's folder: one that is missing, or has other files.
  const auto script = [&](std::size_t, std::string& call) {
    for (std::size_t at = 0; (at = call.find('"' + ours, at)) != std::string::npos;) {
      call.replace(at + ours.size() - 3, 4, "else");
      if (has_the_path) fs::create_directories(call.substr(at + 1, call.find('"', at + 1) - at - 1));
    }
    return FaultyEngine::Action{};
  };
  const FaultyEngine engine{rig.scratch / "engine", script};
  const Manager manager{{.engine = engine.url(), .state_dir = rig.state}};
  REQUIRE(::chown(folder.c_str(), 1234, 1234) == 0);

  for (const auto mode : {MountMode::rw, MountMode::ro}) {
    CHECK_THAT(
        failure_of([&] { std::ignore = manager.start(rig.complete({.mounts = {{folder, "/w", mode}}})); }),
        Has("mount_refused") && Has(":copy"));
    CHECK(rig.leftovers().empty());
  }
  auto box = manager.start(rig.complete({.mounts = {{folder}}}));
  CHECK(box.info().mounts.at(0).mode == MountMode::copy);
  CHECK_THAT(box.info().warnings.at(0), Has("so the mount is a copy"));
  CHECK(sh(box, "cat file; echo theirs >added") == "ours");
  box.apply();
  CHECK(read_text(folder / "added") == "theirs\n");
}

TEST_CASE("a folder that the caller cannot write is refused as rw, and copied for cow", "[root][docker]") {
  const Rig rig;
  const Caller user{rig, 1000};
  write_text(user.work / "file", "root's");
  REQUIRE(::chown(user.work.c_str(), 0, 0) == 0);
  const auto refused = run(user.cli(Words{"start", "--mount", ".:rw"} + rig.spec_flags()));
  CHECK(refused.status == 125);
  CHECK_THAT(refused.err, Has("could not write") && Has("hint:"));
  CHECK_THAT(user.start("cow"), Has("so the mount is a copy"));
  CHECK(user.as_agent("cat file; touch new") == "root's");
}

TEST_CASE("start explains why git will not work in a worktree that is mounted rw, and its remedy works") {
  const Rig rig;
  const Caller user{rig};
  user.on_host(
      "git init -q ../main; cd ../main; git commit -q --allow-empty -m first; git worktree add -q ../work");
  const auto history = (user.home / "main/.git").string();
  const auto remedy = history + ":" + history;
  CHECK_THAT(user.start("rw", devcontainer), Has("git will not work") && Has(remedy));
  user.must("stop");

  CHECK(user.start("rw", devcontainer, {"--mount", remedy}).empty());
  user.as_agent("touch new; git add new; git commit -qm second");
  CHECK(user.as_agent("git log --format=%s") == "second\nfirst\n");
  CHECK(user.on_host("git log --format=%s work") == "first\n");
}

TEST_CASE("the agent cannot change the files that its sandbox was started from") {
  const std::string mode = GENERATE("rw", "cow");
  const Rig rig;
  const Caller user{rig};
  user.on_host("mkdir conf; echo 'env_files: [vars]' >conf/sandbox.yaml; echo A=1 >conf/vars");
  const auto before = host_tree(user.work);
  user.start(mode, bare, {"-f", "conf/sandbox.yaml"});
  CHECK(user.as_agent(
            "echo $A; echo x >>conf/vars; mv conf moved; mkdir -p conf; echo x >conf/sandbox.yaml; true") ==
        "1\n");
  if (mode == "cow")
    CHECK_THAT(user.call("apply").err, Has("conf/sandbox.yaml (the sandbox was started from"));
  CHECK(host_tree(user.work) == before);
}

}  // namespace sandboxctl::test
