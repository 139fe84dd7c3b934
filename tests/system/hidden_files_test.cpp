#include "base/text.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

fs::path project_with_secrets(const Rig& rig) {
  const auto work = rig.folder("work");
  output_of({"sh", "-ec", R"sh(
    cd "$0"; mkdir -p config private/deep/repo node_modules/lib
    key() { printf -- '-----BEGIN PRIVATE KEY-----\n%064d\n-----END PRIVATE KEY-----\n' 0; }
    echo tracked >.env.test; echo main >main.c; echo settings >config/app.ini
    git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm first
    echo TOKEN=1 | tee .env config/prod.env private/deep/notes >/dev/null; key >config/deploy; key >node_modules/lib/test.pem
    git -C private/deep/repo init -q; echo private/ >.sandboxignore)sh",
             work});
  return work;
}

std::string visible_files(Sandbox& box) {
  return sh(box, "echo $(find . -path ./.git -prune -o -type f -print | LC_ALL=C sort)");
}

constexpr auto all_but_secrets =
    "./.env.test ./.sandboxignore ./config/app.ini ./main.c ./node_modules/lib/test.pem\n";

TEST_CASE("secrets are hidden and named, in a fork too, and are no deletions") {
  const Rig rig;
  const auto work = project_with_secrets(rig);
  const std::string mode = GENERATE("cow", "copy");
  const auto started =
      run(rig.cli(Words{"start", "--mount", work.string() + ":" + mode} + rig.spec_flags(devcontainer)));
  CHECK_THAT(started.err,
             Has(".env, config/deploy, config/prod.env") && Has("--show-secret") && Has("private/"));
  auto box = rig.manager.attach(rig.name);
  CHECK(visible_files(box) == all_but_secrets);
  CHECK(box.diff({.select = {.all = true}}).changes.empty());
  for (auto& fork : box.fork()) {
    CHECK(visible_files(fork) == all_but_secrets);
    CHECK(fork.diff({.select = {.all = true}}).changes.empty());
  }

  sh(box, "mv config settings; mkdir private");
  CHECK(sh(box, "ls -A settings private") == "private:\n\nsettings:\napp.ini\n");
  box.apply();
  CHECK(read_text(work / "settings/app.ini") == "settings\n");
  for (const auto* path : {".env", "config/prod.env", "private/deep/notes"})
    CHECK(read_text(work / path) == "TOKEN=1\n");
}

TEST_CASE("to write a hidden file is a conflict, whose diff does not show the secret") {
  const Rig rig;
  const auto work = project_with_secrets(rig);
  auto box = rig.start(
      {.image = devcontainer, .mounts = {{.host = work, .mode = GENERATE(MountMode::cow, MountMode::copy)}}});
  sh(box, "echo MINE=2 >.env");
  CHECK_THAT(run(rig.cli({"diff", rig.name})).out, Has("+MINE=2") && !Has("TOKEN"));
  CHECK_FAILS(box.apply(), ".env");
  CHECK(read_text(work / ".env") == "TOKEN=1\n");
}

TEST_CASE("git neither shows a secret that was once staged, nor deletes a tracked file that is hidden") {
  const Rig rig;
  const auto work = project_with_secrets(rig);
  const auto on_host = [&](const std::string& line) {
    return output_of({"env", "-C", work, "sh", "-ec", line});
  };
  on_host(
      "git add .env; git reset -q; echo config/app.ini >>.sandboxignore; echo //r/:_authToken=TOKEN >.npmrc");
  auto box = rig.start(
      {.image = devcontainer, .mounts = {{.host = work, .mode = GENERATE(MountMode::cow, MountMode::copy)}}});
  CHECK_THAT(sh(box, "git cat-file --batch-all-objects --batch; cat .npmrc; git fsck"), !Has("TOKEN"));
  CHECK(sh(box, "echo more >>main.c; git commit -qam more; git show --name-status --format=") ==
        "M\tmain.c\n");
  CHECK(on_host("git cat-file -p $(git hash-object .env)") == "TOKEN=1");
  box.merge();
  CHECK(on_host("git ls-files config; cat config/app.ini") == "config/app.ini\nsettings");
}

TEST_CASE("a secret that a stash holds is named, and a subfolder is under its repository's .sandboxignore") {
  const Rig rig;
  const auto work = project_with_secrets(rig);
  const auto* const script = R"(git -c user.name=a -c user.email=a@b stash -qu -- .env; git stash apply -q
    echo config/*.ini >>.sandboxignore; touch config/shown)";
  output_of({"env", "-C", work, "sh", "-ec", script});
  const auto look_at = [&](const fs::path& folder) {
    return run(rig.cli(Words{"run", "--mount", folder, "-c", "ls"} + rig.spec_flags(devcontainer)));
  };
  CHECK_THAT(look_at(work).err, Has("a stash still shows their content: .env"));
  CHECK(look_at(work / "config").out == "shown\n");
}

TEST_CASE("root finds a hidden file nowhere, and --show-secret gives only what it names") {
  const Rig rig;
  const auto work = project_with_secrets(rig);
  auto box =
      rig.start({.image = devcontainer, .mounts = {{work}}, .root = true, .show_secrets = {"/config/*.env"}});
  CHECK(sh(box, "grep -rls TOKEN=1 /workspace /opt /run /mnt /tmp; true") == "/workspace/config/prod.env\n");
}

}  // namespace
}  // namespace sandboxctl::test
