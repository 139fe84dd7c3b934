#include <tuple>

#include "base/text.h"
#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("a port, an HTTP path, a file and a command are waited for, with no network") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer});
  const auto server = box.spawn({"sh", "-c", "read go; exec python3 -m http.server 8000"}, {.cwd = "/tmp"});
  const WaitOptions once{.timeout = 0s};
  CHECK_FAILS(box.wait_for_port(8000, once), "port 8000 is not ready");
  server.write("\n");
  box.wait_for_port(8000, {.process = server});

  CHECK_THAT(failure_of([&] { box.wait_for_http(8000, "/page", once); }),
             Has("not_ready") && Has("it answered: HTTP/1.0 404") && Has("GET /page"));
  CHECK_FAILS(box.wait_for_file("/tmp/page", once), "No such file");
  CHECK_FAILS(box.wait_for_command("cat /tmp/page", once), "cat: /tmp/page");
  std::ignore = box.spawn({"sh", "-c", "until [ -e /tmp/asked ]; do sleep 0.01; done; touch /tmp/page"});
  box.wait_for_command("ls /tmp/page || ! touch /tmp/asked");
  box.wait_for_file("/tmp/page");
  box.wait_for_http(8000, "/page?a=%20");
}

TEST_CASE("a wait ends when its process fails, at its time limit, and when it is stopped") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer});
  const auto doomed = box.spawn({"sh", "-c", R"(printf 'no \033config' >&2; exit 3)"});
  CHECK_THAT(failure_of([&] { box.wait_for_port(1, {.timeout = 1h, .process = doomed}); }),
             Has("ended with status 3") && Has("no ?config"));

  std::ignore = box.spawn(
      {"python3", "-c", "import socket, signal; s = socket.create_server(('', 8001)); signal.pause()"});
  box.wait_for_port(8001);
  CHECK_FAILS(box.wait_for_http(8001, "/", {.timeout = 0s}), "it did not end");
  CHECK_FAILS(box.wait_for_http(8001, "/ HTTP/1.1\r\nA: b"), "invalid_argument");

  std::stop_source stop;
  stop.request_stop();
  CHECK_FAILS(box.wait_for_file("/missing", {.timeout = 1h, .stop = stop.get_token()}), "cancelled");
}

TEST_CASE("the error of a wait has what the image's own command wrote", "[plain]") {
  Rig rig;
  const auto image =
      rig.derive_image(tiny, "true", {"USER 7", R"(CMD ["/bin/sh", "-c", "echo bad config"])"});
  auto box = rig.start({.image = image, .run_entrypoint = true});
  CHECK(box.info().image_user == "7");
  CHECK(eventually([&] {
    return contains(failure_of([&] { box.wait_for_port(80, {.timeout = 0s}); }), "log\nbad config");
  }));
}

}  // namespace sandboxctl::test
