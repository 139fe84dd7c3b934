#include "client/freeze.h"

#include <sys/socket.h>

#include <array>
#include <csignal>
#include <future>

#include "backend/exec_backend.h"
#include "base/text.h"
#include "client/files.h"
#include "client/routes.h"
#include "client/trees.h"
#include "support/faulty_engine.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

net::Dialer dialer_of(const SandboxInfo& info) {
  if (info.route == Route::tunnel) return raw_backend()->tunnel_to(info.container_id);
  return client::socket_route(
      fs::path{info.endpoint.substr(std::string_view{"unix://"}.size())}.parent_path());
}

client::Client second_client(const Sandbox& box) {
  const auto info = box.info();
  return {info.name, dialer_of(info), info.token};
}

// Gives the state letter of each thread, by file calls, since no command runs during a freeze.
std::string thread_states(const Sandbox& box, const std::string& pid) {
  std::string states;
  const auto tasks = "/proc/" + pid + "/task/";
  for (const auto& thread : box.list(tasks)) {
    const auto stat = box.read_file(tasks + thread.name + "/stat");
    states += stat.at(stat.rfind(") ") + 2);
  }
  return states;
}

std::string start_in_background(Sandbox& box, const std::string& line) {
  return sh(box, line + " >/dev/null 2>&1 & printf %s $!");
}

void await_output(const Process& process, const std::string& text) {
  REQUIRE(eventually([&] { return contains(process.read().data, text); }));
}

}  // namespace

TEST_CASE("a freeze holds every thread until the last holder lets go, while files can be read") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer, .route = GENERATE(Route::socket, Route::tunnel)});
  box.write_file("/tmp/busy.py", R"(
import threading, time
def work():
    while True:
        open("/tmp/log", "a").write("x")
        time.sleep(0.001)
for _ in range(2): threading.Thread(target=work).start()
work())");
  const auto busy = start_in_background(box, "python3 /tmp/busy.py");
  const auto stopped = start_in_background(box, "sleep 600");
  sh(box, "kill -STOP " + stopped);
  REQUIRE(
      eventually([&] { return thread_states(box, busy).size() == 3 && thread_states(box, stopped) == "T"; }));
  box.wait_for_file("/tmp/log");

  auto client = second_client(box);
  std::optional<client::Freeze> first{client};
  CHECK(thread_states(box, busy) == "TTT");
  const auto size = box.stat("/tmp/log").size;
  std::optional<client::Freeze> second{client};
  first.reset();

  auto in_shell = std::async(std::launch::async, [&] { return box.shell("touch /tmp/by-shell"); });
  auto in_new_shell =
      std::async(std::launch::async, [&] { return box.shell("touch /tmp/by-new", {.session = "new"}); });
  const auto program = box.spawn({"touch", "/tmp/by-program"});
  CHECK_FALSE(program.wait(300ms));
  box.write_file("/tmp/written", "text");
  Words names;
  for (const auto& entry : client::list_tree(client, {.path = "/tmp"})) names.push_back(entry.path);
  CHECK_THAT(join(names, " "), Has("written") && !Has("by-"));
  CHECK(box.stat("/tmp/log").size == size);
  second->require_held();

  second.reset();
  CHECK(in_shell.get().ok());
  CHECK(in_new_shell.get().ok());
  const auto ended = program.wait();
  CHECK((ended && ended->ok()));
  CHECK(eventually([&] { return box.stat("/tmp/log").size > size; }));
  CHECK(thread_states(box, stopped) == "T");
}

TEST_CASE("no timeout, cancel or signal ends a freeze, and a freeze uses none of a command's time") {
  const Rig rig;
  auto box = rig.start();
  const auto signalled = box.spawn({"bash", "-c", "printf %s $$; exec sleep 600"});
  const auto pid = signalled.read(0, 30s).data;
  auto client = second_client(box);
  std::optional<client::Freeze> freeze{client};

  signalled.signal(SIGCONT);
  const auto overdue = box.spawn({"sleep", "600"}, {.timeout = 1ms});
  std::stop_source stop;
  const auto before = client.health().actions;
  auto cancelled = std::async(std::launch::async,
                              [&] { return box.exec({"touch", "/tmp/ran"}, {.stop = stop.get_token()}); });
  REQUIRE(eventually([&] { return client.health().actions > before; }));
  stop.request_stop();
  CHECK_FALSE(overdue.wait(700ms));
  CHECK(thread_states(box, pid) == "T");

  freeze.reset();
  const auto ended = overdue.wait();
  CHECK((ended && ended->outcome == Outcome::timed_out));
  CHECK(cancelled.get().outcome == Outcome::cancelled);
  CHECK_FAILS(box.stat("/tmp/ran"), "not_found");
}

TEST_CASE("a shell on a terminal does not see a freeze, and a killed holder leaves nothing frozen") {
  const Rig rig;
  auto box = rig.start({.route = Route::socket});
  const auto terminal = box.spawn({"bash", "--norc", "-i"}, {.terminal = TerminalSize{}});
  terminal.write("bash -c 'echo job-$((1 + 1)); head -n 1'; echo status-$?\n");
  await_output(terminal, "job-2");
  auto client = second_client(box);
  for (int round = 0; round < 20; ++round) client::Freeze{client}.require_held();

  const auto info = box.info();
  Program holder{{"curl", "-sNv", "--noproxy", "*", "--unix-socket", info.endpoint.substr(7), "-H",
                  "Authorization: Bearer " + info.token, "-H", "Connection: Upgrade", "-H",
                  "Upgrade: sandboxctl-freeze", "http://localhost/v1/freeze"}};
  holder.expect("101 Switching");
  terminal.write("line\n");
  CHECK_FALSE(box.spawn({"true"}).wait(100ms));
  holder.signal(SIGKILL);
  await_output(terminal, "status-0");
  CHECK_THAT(terminal.read().data, !Has("Stopped"));

  const client::Freeze last{client};
  box.stop();
  CHECK_FAILS(last.require_held(), "was cut");
}

TEST_CASE("a freeze does nothing with a server that lacks the route", "[docker]") {
  const auto reply =
      FaultyEngine::reply(404, wire::encode(Error{ErrorCode::not_found, "there is no route", ""}));
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  const UniqueFd server{ends[0]}, connection{ends[1]};
  write_all(server.get(), reply, "the reply");
  client::Client client{"old", [&] { return duplicate(connection.get()); }, ""};
  CHECK_NOTHROW(client::Freeze{client}.require_held());
  CHECK(unread_bytes(connection.get()) == 0);
  CHECK_FALSE(wire::decode_health(R"({"status": "ready"})").actions);
}

TEST_CASE("the server counts commands, input, writes and removals, and no reads") {
  const Rig rig;
  auto box = rig.start();
  auto client = second_client(box);
  REQUIRE(client.health().actions.has_value());
  auto count = client.health().actions.value_or(0);
  const auto added = [&] {
    const auto before = std::exchange(count, client.health().actions.value_or(0));
    return count - before;
  };

  sh(box, "true");
  box.exec({"true"});
  CHECK(added() == 2);
  const auto process = box.spawn({"cat"});
  process.write("text");
  CHECK(added() == 2);
  box.write_file("/tmp/file", "text");
  box.copy_in(rig.folder("tree"), "/tmp/tree");
  box.remove("/tmp/file");
  CHECK(added() == 3);

  CHECK(process.read(0, 30s).data == "text");
  CHECK(box.list("/tmp/tree").empty());
  CHECK_FALSE(box.read_file("/etc/passwd").empty());
  box.copy_out("/tmp/tree", rig.scratch / "copy");
  client::Freeze{client}.require_held();
  CHECK(added() == 0);
}

}  // namespace sandboxctl::test
