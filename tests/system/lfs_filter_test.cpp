#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("the server's LFS filters store, find and borrow objects for the agent's git") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer});
  const auto content = random_bytes(300 * KiB, 1);
  const auto oid = run({"sha256sum"}, content).out.substr(0, 64);
  const auto pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:" + oid + "\nsize 307200\n";
  const auto object = "lfs/objects/" + oid.substr(0, 2) + "/" + oid.substr(2, 2) + "/" + oid;
  box.write_file("/tmp/content", content);
  sh(box, R"(
    git config --global user.name A; git config --global user.email a@example.invalid
    git config --global filter.lfs.clean '/opt/sandboxctl/server lfs-clean'
    git config --global filter.lfs.smudge '/opt/sandboxctl/server lfs-smudge'
    git config --global filter.lfs.required true
    git init -q /tmp/first && cd /tmp/first && echo '*.bin filter=lfs -text' >.gitattributes &&
      cp /tmp/content big.bin && touch empty.bin && git add . && git commit -qm one)");
  CHECK(sh(box, "git show HEAD:big.bin HEAD:empty.bin") == pointer);
  CHECK(sh(box, "cmp /tmp/content .git/" + object + " && ls -A .git/lfs/tmp").empty());

  INFO("a linked worktree uses the common folder");
  CHECK(sh(box,
           "git worktree add -q ../linked && cd ../linked && cmp big.bin /tmp/content && "
           "echo new >new.bin && git add . && find ../first/.git/lfs -type f | wc -l") == "2\n");

  INFO("a borrowed object is not stored again");
  CHECK(sh(box,
           "git clone -qs /tmp/first /tmp/shared && cd /tmp/shared && cmp big.bin /tmp/content && "
           "/opt/sandboxctl/server lfs-clean <big.bin && find .git -path '*/lfs/*' -type f") == pointer);

  INFO("without its object a pointer stays, and is no change");
  CHECK(sh(box,
           "git clone -q /tmp/first /tmp/alone && cd /tmp/alone && git add --renormalize . && "
           "git status --porcelain && cat big.bin") == pointer);
  CHECK(box.shell("/opt/sandboxctl/server lfs-smudge </tmp/content | cmp - /tmp/content").ok());
  CHECK_THAT(box.shell("cd /; echo text | /opt/sandboxctl/server lfs-clean").err, Has("no git folder"));
}

}  // namespace sandboxctl::test
