#include <unistd.h>

#include "support/rig.h"

namespace sandboxctl::test {
namespace {

// The agent takes the ids of the first mount's owner.
Spec spec_for(const Rig& rig, const std::string& image, uid_t uid, gid_t gid) {
  const auto folder = rig.folder("owned");
  REQUIRE(::chown(folder.c_str(), uid, gid) == 0);
  return {.image = image, .mounts = {{folder, "/workspace", MountMode::rw}}};
}

}  // namespace

TEST_CASE("a second prepare changes no file") {
  const std::string image = GENERATE(debian, devcontainer, bare);
  const Rig rig;
  auto box = rig.start(spec_for(rig, image, 1000, 1000));
  // The names are listed once, since fuse-overlayfs can repeat or skip one when a large folder is read again.
  as_root(box, "find / -xdev ! -path /dev -print0 >/dev/shm/names");
  const auto* const survey =
      "find -files0-from /dev/shm/names -maxdepth 0 -printf '%p %U:%G %m %s %l\\n' -type f -printf '%p "
      "%T@\\n'; "
      "find /etc /home /opt /var/log /root -type f -exec sha256sum {} + | sort";
  const auto before = as_root(box, survey);
  as_root(box, "/bin/sh /opt/sandboxctl/prepare.sh 1000 1000");
  CHECK((as_root(box, survey) == before));
  CHECK(as_root(box, "find / -xdev ! -type d -newer /dev/shm/names").empty());
  CHECK(before.find("/home/agent 1000:1000 755") != std::string::npos);
}

TEST_CASE("vscode and its sudo rule go, whichever uid the agent has") {
  const uid_t uid = GENERATE(1000U, 1234U);
  const Rig rig;
  auto box = rig.start(spec_for(rig, devcontainer, uid, 1000));
  CHECK(as_root(box,
                "grep -l vscode /etc/passwd /etc/shadow; grep -E '[:,]vscode' /etc/group /etc/gshadow; ls "
                "/etc/sudoers.d") == "README\n");
  CHECK(sh(box, "id -u; id -Gn | xargs -n1 | sort | xargs") == std::to_string(uid) + "\nnvm pipx vscode\n");
  CHECK(box.shell("touch /usr/local/share/nvm/mine /usr/local/py-utils/bin/mine").ok());
  CHECK(as_root(box, "getent shadow agent | cut -d: -f2; grpck -r && echo consistent") == "!\nconsistent\n");
}

TEST_CASE("another account at the uid goes, and a group at the gid is joined") {
  Rig rig;
  const auto image =
      rig.derive_image(bare,
                       "printf 'agent:x:7:7::/:/bin/false\\nubuntu:x:501:501::/:/bin/sh' >>/etc/passwd; "
                       "printf 'agent:x:7:\\nsudo:x:27:nobody,ubuntu,agent' >>/etc/group");
  auto box = rig.start(spec_for(rig, image, 501, 20));
  CHECK(sh(box, "id; grep -hE 'ubuntu|agent|sudo' /etc/passwd /etc/group") ==
        "uid=501(agent) gid=20(dialout) groups=20(dialout)\n"
        "agent:*:501:20:sandbox agent:/home/agent:/bin/bash\nsudo:x:27:nobody\n");
}

TEST_CASE(
    "the agent takes over an earlier agent's home, whatever its uid, and no group or rule that gives root") {
  Rig rig;
  const auto image = rig.derive_image(devcontainer, R"(groupadd docker; groupadd -og 0 conda
    useradd -mu 1500 -G sudo,docker,root,disk,conda agent; su agent -c 'echo old >~/notes'
    echo 'agent ALL=NOPASSWD:ALL' >/etc/sudoers.d/agent)");
  auto box = rig.start(spec_for(rig, image, 1'500'000'001, 1'500'000'002));
  CHECK(sh(box, "id -u; id -g; id -Gn | xargs -n1 | sort | xargs") ==
        "1500000001\n1500000002\nagent nvm pipx\n");
  CHECK(sh(box, "echo new >>~/notes; cat ~/notes; touch made; stat -c %u made") == "old\nnew\n1500000001\n");
  CHECK_THAT(as_root(box, "sudo -lU agent || true"), Has("not allowed to run sudo"));
}

TEST_CASE("the agent has a home, a log folder, its own PATH entry, localhost and git") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer});
  sh(box,
     "touch /var/log/sandboxctl/mine; printf '#!/bin/sh\\necho mine' >~/.local/bin/tool; chmod +x "
     "~/.local/bin/tool");
  CHECK(sh(box, "tool; bash -lc tool") == "mine\nmine\n");
  CHECK(sh(box,
           "python3 -c 'import socket as s; print(s.gethostbyname(\"localhost\"), "
           "s.gethostbyname(s.gethostname()))'") == "127.0.0.1 127.0.0.1\n");
  as_root(box, "git init -q /tmp/roots; chmod -R a+w /tmp/roots");
  CHECK(sh(box, "cd /tmp/roots; git commit -q --allow-empty -m x; git log --format=%an") ==
        "Sandbox Agent\n");
}

TEST_CASE("the bare image lacks what Azure Linux lacks") {
  const Rig rig;
  auto box = rig.start();
  CHECK(box.shell("type -P awk tar useradd su git sudo").out.empty());
}

}  // namespace sandboxctl::test
