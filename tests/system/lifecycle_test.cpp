#include <sys/wait.h>
#include <unistd.h>

#include <tuple>

#include "support/remains.h"
#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("a sandbox goes with its scope unless it is detached") {
  const Rig rig;
  std::ignore = rig.start();
  CHECK(rig.leftovers().empty());

  rig.start().detach();
  std::ignore = rig.manager.attach(rig.name);
  auto box = rig.manager.attach(rig.name);
  CHECK(box.shell("true").ok());
  box.stop();
  box.stop();
  CHECK(rig.leftovers().empty());
  CHECK_FAILS(rig.manager.attach(rig.name), "sandbox_not_found");
}

TEST_CASE("a sandbox that has ended holds no descriptor, though its object is kept") {
  const Rig rig;
  const auto count = [] { return std::distance(fs::directory_iterator{"/proc/self/fd"}, {}); };
  const auto before = count();
  std::vector<Sandbox> kept;
  for (const bool is_stopped : {true, false}) {
    auto& box = kept.emplace_back(Manager{{.state_dir = rig.state}}.start(rig.complete({})));
    box.write_file("note", sh(box, "echo text"));
    is_stopped ? box.stop() : box.close();
  }
  CHECK(count() <= before);
}

TEST_CASE("a forked child does not remove its parent's sandbox") {
  const Rig rig;
  auto box = rig.start();
  const pid_t child = ::fork();
  if (child == 0) {
    std::ignore = Sandbox{std::move(box)};
    ::_exit(0);
  }
  ::waitpid(child, nullptr, 0);
  CHECK(rig.manager.inspect(rig.name).state == "running");
}

TEST_CASE("a caller without the state folder gets in by the tunnel") {
  const Rig rig;
  auto box = rig.start();
  CHECK(box.info().route == Route::socket);
  sh(box, "A=1");
  auto stranger = Manager{{.state_dir = rig.scratch / "other"}}.attach(rig.name);
  CHECK(sh(stranger, "echo $A") == "1\n");
  CHECK(stranger.info().route == Route::tunnel);
  CHECK(stranger.info().token.empty());
}

TEST_CASE("a dead sandbox gives a typed error, during a command and after") {
  const Rig rig;
  auto box = rig.start({.route = GENERATE(Route::socket, Route::tunnel, Route::tcp), .durable = true});
  CHECK(box.stat("/").type == FileType::directory);
  const auto kill = [&](Stream, std::string_view) { kill_container(rig.container); };
  CHECK_FAILS(box.shell("echo; sleep 300", {.on_output = kill}), "sandbox_dead");
  CHECK_THROWS_AS(box.shell("true"), SandboxError);
  CHECK_FAILS(box.read_file("/etc/passwd"), "sandbox_dead");
  CHECK_FAILS(box.spawn({"true"}), "sandbox_dead");
  CHECK_FAILS(rig.manager.attach(rig.name), "its state is exited");
  CHECK_THAT(box.logs(), Has("listening"));
  box.stop();
  CHECK_FAILS(box.exec({"true"}), "sandbox_dead");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("the server ends on SIGTERM, and serves again after a restart", "[docker]") {
  const Rig rig;
  auto box = rig.start({.env = {{"A", "set"}}, .durable = true});
  sh(box, "echo kept >file; sleep 300 &");
  output_of({"docker", "stop", "--time", "60", rig.container});
  CHECK(output_of({"docker", "inspect", "--format", "{{.State.ExitCode}}", rig.container}) == "0");
  output_of({"docker", "start", rig.container});
  REQUIRE(eventually([&] { return failure_of([&] { box.shell("true"); }) == "no error"; }));
  CHECK(sh(box, "cat file; echo $A") == "kept\nset\n");
}

TEST_CASE("a container is ours only with both the name and the label", "[docker]") {
  const Rig rig;
  const auto is_listed = [&] { return Has(rig.name).match(to_json(rig.manager.list())); };
  const auto with_container = [&](const Words& flags, const std::function<void()>& checks) {
    const auto id = output_of(Words{"docker", "create"} + flags + Words{bare});
    checks();
    output_of({"docker", "rm", id});
  };
  with_container({"--name", rig.container}, [&] {
    CHECK_FALSE(is_listed());
    CHECK_FAILS(rig.manager.stop(rig.name), "sandbox_not_found");
    CHECK_FAILS(rig.start(), "name_in_use");
  });
  with_container({"--name", rig.name, "--label", "sandboxctl.format=1"}, [&] { CHECK_FALSE(is_listed()); });
  with_container({"--name", rig.container, "--label", "sandboxctl.format=2"}, [&] {
    CHECK(is_listed());
    CHECK_FAILS(rig.manager.attach(rig.name), "has format '2'");
  });
}

TEST_CASE("a sandbox of another release says why it cannot be driven, and can be removed", "[docker]") {
  const Rig rig;
  output_of({"docker", "create", "--name", rig.container, "--label", "sandboxctl.format=1", "--label",
             "sandboxctl.protocol=7", "--label", "sandboxctl.version=9.1.0", bare});
  CHECK_THAT(failure_of([&] { std::ignore = rig.manager.attach(rig.name); }),
             Has("protocol '7'") && Has("(9.1.0)"));
  rig.manager.stop(rig.name);

  rig.start({.mounts = {{rig.folder("work")}}, .durable = true}).detach();
  write_text(fs::directory_iterator{rig.state}->path() / "record.json", R"({"format": 2})");
  CHECK_FAILS(rig.manager.diff(rig.name), "of a newer format");
  CHECK(rig.gc().empty());
  CHECK(rig.manager.attach(rig.name).shell("true").ok());
}

TEST_CASE("a label cannot steer stop to another folder", "[docker]") {
  const Rig rig;
  const auto victim = rig.folder("victim/door");
  fs::create_directory(rig.state);
  output_of({"docker", "create", "--name", rig.container, "--label", "sandboxctl.format=1", "--label",
             "sandboxctl.instance=../victim", bare});
  rig.manager.stop(rig.name);
  CHECK(fs::exists(victim));
}

TEST_CASE("the example runs") {
  const Rig rig;
  const auto finished =
      run({"env", "SANDBOXCTL_STATE_DIR=" + rig.state.string(), BINARY_DIR "/example_agent_loop",
           output_of({"docker", "image", "inspect", "--format", "{{.Id}}", bare})});
  CHECK_THAT(finished.out, Has("[timed_out 124]") && Has("[exited 3]") && Has("write the tests\n[exited 0]"));
  CHECK(rig.leftovers().empty());
}

}  // namespace sandboxctl::test
