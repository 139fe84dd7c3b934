#include "base/environment.h"
#include "base/text.h"
#include "support/arm64_engine.h"
#include "support/remains.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

void do_the_main_job(const std::string& image) {
  const Rig rig;
  INFO(image);
  const auto id = [&] { return output_of({"docker", "image", "inspect", "--format", "{{.Id}}", image}); };
  const auto id_before = id();
  const auto started = run(rig.cli(Words{"start"} + rig.spec_flags(image)));
  CHECK(started.out == rig.name + "\n");
  INFO(started.err);
  const auto* const closed_workdir =
      "warning: the agent is not root, and cannot write to the image's working folder /app; --root gives it "
      "the image as it is\n";
  CHECK(without_cgroups_warning(started.err) == (image == distroless ? closed_workdir : ""));
  CHECK(run(rig.cli({"shell", rig.name, "-c", "cd /tmp; A=1"})).status == 0);
  CHECK(run(rig.cli({"shell", rig.name, "-c", "echo $PWD $A; id -un"})).out == "/tmp 1\nagent\n");
  CHECK(output_of(rig.cli({"shell", rig.name, "-c", "grep -c : /proc/net/dev"})) == "1");
  CHECK(run(rig.cli({"stop", rig.name})).status == 0);
  CHECK(rig.leftovers().empty());
  CHECK(id() == id_before);
}

}  // namespace

// SANDBOXCTL_TEST_IMAGES names other images, which must have been pulled.
TEST_CASE("the main job works on each image", "[start]") {
  const auto images = variable("SANDBOXCTL_TEST_IMAGES").value_or(join({debian, devcontainer, bare}, " "));
  for (const auto image : split(images, ' ')) do_the_main_job(std::string{image});
}

TEST_CASE("the main job needs no libc, bash or any other program in the image", "[plain]") {
  for (const auto* image : {tiny, busybox, musl, distroless}) do_the_main_job(image);
}

TEST_CASE("the added shell comes after the image's own programs, which still run", "[plain]") {
  const Rig rig;
  auto alpine = rig.start({.image = musl});
  CHECK(sh(alpine, "hello; type -P ls; readlink /bin/sh") == "hello from musl\n/bin/ls\nbusybox\n");
  alpine.stop();
  auto box = rig.start({.image = distroless});
  CHECK(sh(box, "/app/echo $PWD; type -P ls; stat -c %a /tmp") == "/app\n/opt/sandboxctl/bin/ls\n1777\n");
  CHECK(sh(box, "cd; printf '#!/usr/bin/env bash\\nsh -c whoami' >script; chmod +x script; ./script") ==
        "agent\n");
  CHECK(box.exec({"whoami"}, {.user = "root"}).out == "root\n");
}

TEST_CASE("a static shell that is missing or will not run gives an error that says how to supply one",
          "[plain]") {
  const Rig rig;
  const auto failure = [&](const std::string& setting) {
    return run(Words{"env", setting} + rig.cli(Words{"start"} + rig.spec_flags(busybox))).err;
  };
  auto foreign = read_text("/bin/busybox");
  foreign.at(18) = 40;  // 32-bit Arm, as the ELF header's machine
  write_text(rig.scratch / "foreign", foreign);
  CHECK_THAT(failure("SANDBOXCTL_BASH=/absent"),
             Has("/absent is missing") && Has("apt-get install bash-static"));
  CHECK_THAT(failure("SANDBOXCTL_BASH=/bin/bash"), Has("/bin/bash is not static"));
  CHECK_THAT(failure("SANDBOXCTL_BUSYBOX=" + (rig.scratch / "foreign").string()),
             Has("is for another architecture"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("an architecture that has no server gives an error that names both", "[docker]") {
  const Rig rig;
  const FaultyEngine engine{rig.scratch / "engine", claim_architecture("riscv64")};
  const Manager manager{{.engine = engine.url(), .state_dir = rig.state}};
  CHECK_THAT(failure_of([&] { (void)manager.start(rig.complete({})); }),
             Has("the image is for riscv64") && (Has("only for amd64") || Has("only for arm64")));
}

TEST_CASE("the image's own settings do not break a start, and its volumes go with it") {
  Rig rig;
  const auto image =
      rig.derive_image(bare, "true",
                       {"USER nobody", R"(ENTRYPOINT ["/bin/false"])", "VOLUME /data", "WORKDIR /usr",
                        "STOPSIGNAL SIGWINCH", R"(CMD ["--unknown"])", "HEALTHCHECK --interval=1s CMD false",
                        "ENV FROM=image PAGER=less PATH=/extra:/bin"});
  REQUIRE(output_of({"docker", "inspect", "--format", "{{.Config.StopSignal}}", image}) == "SIGWINCH");
  auto box = rig.start({.image = image});
  CHECK(sh(box, "echo $FROM $PAGER $PATH $PWD") == "image cat /home/agent/.local/bin:/extra:/bin /usr\n");
  CHECK(sh(box, "grep -c ' /data ' /proc/self/mountinfo") == "1\n");
  // The local engine keeps such a volume in the container's folder.
  if (is_on_local_engine()) return;
  const auto volume = volumes_of(rig.container).at(0);
  CHECK(has_volume(volume));
  box.stop();
  CHECK_FALSE(has_volume(volume));
}

TEST_CASE("where commands start") {
  Rig rig;
  const auto start_of = [&](const Spec& spec) {
    auto box = rig.start(spec);
    return sh(box, "touch . && pwd");
  };
  CHECK(start_of({.image = rig.derive_image(bare, "true", {"WORKDIR /root"})}) == "/home/agent\n");
  CHECK(start_of({.workdir = "/new/./place/"}) == "/new/place\n");
  CHECK_FAILS(start_of({.workdir = "/root"}), "the agent cannot enter '/root'");
  CHECK_FAILS(start_of({.workdir = "relative"}), "not an absolute path");
}

TEST_CASE("--run-entrypoint runs the image's command as its user, and logs its output") {
  Rig rig;
  const auto image = rig.derive_image(
      devcontainer, "echo served >/srv/page",
      {"USER nobody", "WORKDIR /srv", R"(ENTRYPOINT ["sh", "-c", "echo $(id -un) $WORD; exec \"$@\"", "sh"])",
       R"(CMD ["python3", "-um", "http.server", "-b", "127.0.0.1", "8000"])"});
  auto box = rig.start({.image = image, .env = {{"WORD", "hello"}}, .run_entrypoint = true});
  REQUIRE(eventually([&] { return Has("Serving HTTP").match(box.logs()); }));
  CHECK_THAT(run(rig.cli({"logs", rig.name})).out, Has("nobody hello\n"));
  CHECK(sh(box, "curl -s 127.0.0.1:8000/page") == "served\n");
}

TEST_CASE("an image with libc that lacks bash, sh or a basic program gets them") {
  const std::string program = GENERATE("bash", "sh", "chown");
  Rig rig;
  auto box = rig.start({.image = rig.derive_image(debian, "rm /bin/" + program)});
  CHECK(sh(box, "sh -c 'id -un'; type -P ls") == "agent\n/usr/bin/ls\n");
}

TEST_CASE("the start says what of an image the agent cannot use") {
  Rig rig;
  const auto image =
      rig.derive_image(bare, "mkdir -p /app /root/.cargo/bin; touch /root/.cargo/bin/cargo; chmod 700 /root",
                       {"ENV PATH=/root/.cargo/bin:/missing:/usr/bin:/bin", "WORKDIR /app"});
  CHECK(rig.start({.image = image}).info().warnings ==
        Words{"the agent is not root, and cannot write to the image's working folder /app, nor run the "
              "programs in /root/.cargo/bin; --root gives it the image as it is"});
  CHECK(rig.start({.image = image, .root = true}).info().warnings.empty());
}

}  // namespace sandboxctl::test
