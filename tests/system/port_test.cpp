#include <csignal>

#include "base/socket.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

Finished get(std::uint16_t port, const std::string& path) {
  return run({"curl", "-sSf", "--noproxy", "*", "http://127.0.0.1:" + std::to_string(port) + path});
}

void serve_files(Sandbox& box, const std::string& address) {
  const auto server = box.spawn({"python3", "-um", "http.server", "8000", "--bind", address});
  REQUIRE_THAT(server.read(0, 30s).data, Has("Serving"));
}

}  // namespace

TEST_CASE("forward reaches a sandbox that has no network") {
  const auto route = GENERATE(Route::socket, Route::tunnel);
  const Rig rig;
  auto box = rig.start({.image = devcontainer, .route = route});
  const auto content = random_bytes(8 * MiB, 2);
  box.write_file("large", content);
  serve_files(box, "127.0.0.1");

  std::optional forward = box.forward({.guest = 8000});
  const auto port = forward->port().local;
  const auto idle = connect_loopback(port);
  CHECK((get(port, "/large").out == content));
  CHECK_THAT(read_text("/proc/net/tcp"),
             Has("0100007F:" + output_of({"printf", "%04X", std::to_string(port)}) + " 00000000:0000"));
  CHECK_FAILS(box.forward({8000, port}), "in use");
  forward.reset();
  CHECK_THAT(get(port, "/").err, Has("onnect"));
}

TEST_CASE("the forward verb tells of a closed port, and ends with its sandbox or on Ctrl-C") {
  const Rig rig;
  auto box = rig.start();
  const auto port = bound_port(listen_loopback(0).get());
  Program forward{rig.cli({"forward", rig.name, std::to_string(port) + ":8000"})};
  forward.expect("127.0.0.1:" + std::to_string(port) + " -> 8000\n");
  CHECK(get(port, "/").status != 0);
  forward.expect("refused");
  forward.signal(SIGINT);
  CHECK(forward.finish().status == 130);

  Program orphan{rig.cli({"forward", rig.name, "0:8000"})};
  orphan.expect("-> 8000");
  box.stop();
  CHECK(orphan.finish().status == 125);
}

TEST_CASE("a forwarded connection that gets no thread fails alone", "[plain]") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer});
  serve_files(box, "127.0.0.1");
  const auto port = bound_port(listen_loopback(0).get());
  Program forward{rig.cli({"forward", rig.name, std::to_string(port) + ":8000"})};
  forward.expect("-> 8000\n");
  const auto pid = std::to_string(forward.pid());
  // That leaves room for small allocations, but not for a stack.
  const auto room = (std::stoull(read_text("/proc/" + pid + "/statm")) * 4 * KiB) + MiB;
  output_of({"prlimit", "--pid", pid, "--as=" + std::to_string(room) + ":"});
  CHECK(get(port, "/").status != 0);
  forward.expect("gets no thread");
  output_of({"prlimit", "--pid", pid, "--as=unlimited:"});
  CHECK(get(port, "/").status == 0);
}

TEST_CASE("a published port is on loopback", "[docker]") {
  const Rig rig;
  auto box = rig.manager.start(
      {.image = devcontainer, .name = rig.name, .publish = {{8000}}, .pull = PullPolicy::never});
  box.write_file("page", "hello");
  serve_files(box, "0.0.0.0");
  const auto port = box.info().ports.at(0).local;
  CHECK(get(port, "/page").out == "hello");
  CHECK(output_of({"docker", "port", rig.container}) == "8000/tcp -> 127.0.0.1:" + std::to_string(port));
  CHECK_FAILS(rig.start({.publish = {{8000}}}), "sandboxctl forward");
}

}  // namespace sandboxctl::test
