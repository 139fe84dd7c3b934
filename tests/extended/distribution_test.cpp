// What needs the images that only `scripts/test.sh --all` builds.
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

constexpr auto make_rpm_repository = R"(
printf '%s\n' 'Name: greeter' 'Version: 1' 'Release: 1' 'Summary: s' 'License: MIT' 'BuildArch: noarch' \
  'AutoReqProv: no' %description %install 'install -D /bin/echo %{buildroot}/usr/local/bin/greet' \
  %files /usr/local/bin/greet >/tmp/greeter.spec
rpmbuild -bb -D '_rpmdir /srv/repo' -D '_binaries_in_noarch_packages_terminate_build 0' -D '_build_id_links none' \
  /tmp/greeter.spec
createrepo_c /srv/repo
printf '[%s]\nname=n\nbaseurl=file:///srv/%s\ngpgcheck=0\nskip_if_unavailable=0\n' ours repo broken gone \
  >/etc/yum.repos.d/test.repo
)";

}  // namespace

TEST_CASE("an image with glibc 2.17 starts") {
  const Rig rig;
  auto box = rig.start({.image = "sandboxctl-local/old-glibc"});
  CHECK(sh(box, "id -un; grep -om1 'libc-2.*' /proc/$$/maps") == "agent\nlibc-2.17.so\n");
  CHECK(box.shell("sleep 100", {.timeout = 100ms}).outcome == Outcome::timed_out);
  CHECK(box.info().distribution.like == Words{"rhel", "fedora"});
}

TEST_CASE("dnf installs from a local repository, beside a broken one, and removes") {
  Rig rig;
  const auto image = rig.derive_image("sandboxctl-local/dnf", make_rpm_repository);
  const PerDistribution packages{{"fedora", {"greeter"}}};
  auto box = rig.start(
      {.image = image, .tools = {{.name = "greeter", .packages = packages, .uninstall_packages = packages}}});
  CHECK(sh(box, "greet hello") == "hello\n");
  CHECK(as_root(box, "rpm -q greeter") == "greeter-1-1.noarch\n");
  box.uninstall_tool("greeter");
  CHECK(box.exec({"greet"}).exit_code == 127);
  CHECK_FAILS(rig.start({.image = image, .name = rig.name + "-2", .packages = {"greeter", "absent"}}),
              "No match for argument: absent");
}

TEST_CASE(
    "git, gh, cscope and rpm install and verify through their definitions, and do what their usage says") {
  Rig rig;
  auto box = rig.start({.image = rig.derive_image(apt, "! type git gh cscope rpm"),
                        .tools = {load_tool("git"), load_tool("gh"), load_tool("cscope"), load_tool("rpm")}});
  sh(box, R"(printf 'int answer(void)\n{ return 42; }\n' >a.c)");
  CHECK(sh(box, "git init -q && git add a.c && git commit -qm one && git grep -l answer") == "a.c\n");
  CHECK(sh(box, "cscope -R -f ~/cscope.out -L -1 answer") == "a.c answer 1 int answer(void )\n");
  CHECK(sh(box, "rpm --eval '%[6 * 7]'") == "42\n");
  CHECK_THAT(sh(box, "gh pr create --help"), Has("--draft"));
  box.uninstall_tool("cscope");
  CHECK(box.exec({"cscope"}).exit_code == 127);
}

}  // namespace sandboxctl::test
