#include <csignal>
#include <future>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "support/faulty_engine.h"
#include "support/rig.h"

namespace sandboxctl::test {
namespace {

using Action = FaultyEngine::Action;

Sandbox start_through(const FaultyEngine& engine, const Rig& rig, const Spec& spec = {}) {
  return Manager{{.engine = engine.url(), .state_dir = rig.state}}.start(rig.complete(spec));
}

// The host asks after the container whenever the server is not listening yet, which depends on the machine's
// load. So this gives the calls of a start that did not have to wait.
Words calls_of_a_start(const Rig& rig, const Spec& spec) {
  Words calls;
  const auto starts_without_waiting = [&] {
    FaultyEngine engine{rig.scratch / "engine", [](std::size_t, std::string&) { return Action{}; }};
    const auto box = start_through(engine, rig, spec);
    calls = engine.calls();
    const auto first_exec = std::ranges::find_if(calls, [](auto& call) { return call.ends_with("/exec"); });
    return std::none_of(first_exec, calls.end(), [](const std::string& call) {
      return call.starts_with("GET ") && contains(call, "/containers/");
    });
  };
  const bool has_found_one = eventually(starts_without_waiting);
  CAPTURE(calls);
  REQUIRE(has_found_one);
  return calls;
}

Words steps_of(Route route) {
  const Words common{"image", "image", "cache", "create", "copy", "start"};
  const Words prepare(2, "prepare");
  return common + Words(route == Route::tcp ? 1 : 0, "start") + prepare;
}

// The two calls that open a tunnel. They overlap with others, and so have no place in the order.
constexpr std::array marks_of_tunnel{R"("relay")", "Upgrade: tcp"};

bool opens_tunnel(const std::string& call) {
  return std::ranges::any_of(marks_of_tunnel, [&](const char* mark) { return contains(call, mark); });
}

FaultyEngine::Script at_call(std::size_t place, const std::function<Action()>& fault) {
  return [=](std::size_t number, std::string&) { return number == place ? fault() : Action{}; };
}

}  // namespace

TEST_CASE("whichever call of the start fails, the error names the step and nothing is left") {
  const auto route = GENERATE(Route::socket, Route::tunnel, Route::tcp);
  const Rig rig;
  const auto folder = rig.folder("work");
  write_text(folder / "file", "precious");
  const Spec spec{.mounts = {{.host = folder, .mode = MountMode::rw}}, .route = route, .start_timeout = 5s};
  const auto ordered = steps_of(route);
  const auto steps = ordered + Words(route == Route::tunnel ? marks_of_tunnel.size() : 0, "wait");
  // There are two tunnels, and the call for the engine's traits, which has no place in the order either.
  REQUIRE(calls_of_a_start(rig, spec).size() == (2 * steps.size()) - ordered.size() + 1);
  const auto asks_for_traits = [](const std::string& call) { return contains(call.substr(0, 20), "/info"); };
  {
    const FaultyEngine engine{
        rig.scratch / "engine", [&](std::size_t, std::string& call) {
          return Action{asks_for_traits(call) ? FaultyEngine::reply(500, R"({"message": "injected"})") : ""};
        }};
    CHECK_THAT(failure_of([&] { start_through(engine, rig, spec); }),
               Has("at step 'create'") && Has("injected"));
    CHECK(rig.leftovers().empty());
  }

  for (std::size_t place = 0; place < steps.size(); ++place) {
    INFO(place);
    const auto attempt = [&](const Action& fault) {
      // A GET or a tunnel that fails once is tried again, so the fault stays for every such call.
      std::mutex mutex;
      std::string broken;
      std::size_t number = 0;
      const auto script = [&](std::size_t, std::string& call) {
        if (place >= ordered.size())
          return contains(call, marks_of_tunnel.at(place - ordered.size())) ? fault : Action{};
        if (opens_tunnel(call) || asks_for_traits(call)) return Action{};
        const std::scoped_lock lock{mutex};
        const auto line = call.substr(0, call.find('\r'));
        if (number++ == place) broken = line;
        return !broken.empty() && line.starts_with(broken) ? fault : Action{};
      };
      const FaultyEngine engine{rig.scratch / "engine", script};
      return failure_of([&] { start_through(engine, rig, spec); });
    };
    const auto names_step = Has("at step '" + steps[place] + "'");
    CHECK_THAT(attempt({.reply = FaultyEngine::reply(500, R"({"message": "injected"})")}),
               names_step && Has("injected"));
    CHECK(rig.leftovers().empty());

    // The engine acts, and its reply is lost.
    CHECK_THAT(attempt({.edit_reply = [](auto&) { return std::string{}; }}), names_step);
    CHECK(rig.leftovers().empty());
  }
  CHECK(read_text(folder / "file") == "precious");
}

TEST_CASE("tunnels open while prepare.sh runs, and a dead owner's container goes while the next is made") {
  const Rig rig;
  Program owner{rig.cli(Words{"run", "-c", "echo ready; sleep 300"} + rig.spec_flags())};
  owner.expect("ready");
  owner.signal(SIGKILL);
  owner.finish();
  // Each held call waits for one that would otherwise come only after it.
  std::atomic<bool> has_tunnel = false;
  std::atomic<bool> has_created = false;
  std::atomic<int> overlaps = 0;
  const FaultyEngine engine{
      rig.scratch / "engine", [&](std::size_t, std::string& call) {
        if (opens_tunnel(call)) has_tunnel = true;
        if (contains(call, "/containers/create")) has_created = true;
        if (contains(call, "prepare.sh\"") && eventually([&] { return has_tunnel.load(); })) ++overlaps;
        if (contains(call, "/containers/json") && eventually([&] { return has_created.load(); })) ++overlaps;
        return Action{};
      }};
  auto spec = rig.complete({.route = Route::tunnel});
  spec.name.clear();
  Manager{{.engine = engine.url(), .state_dir = rig.state}}.start(spec).stop();
  CHECK(overlaps == 2);
  CHECK(eventually([&] { return rig.leftovers().empty(); }));
}

TEST_CASE("Ctrl-C during any call of the start leaves nothing") {
  const Rig rig;
  const auto calls = calls_of_a_start(rig, {});
  for (std::size_t place = 0; place < calls.size(); ++place) {
    INFO(calls[place]);
    std::promise<Program*> promise;
    const auto interrupt = [cli = promise.get_future().share()] {
      cli.get()->signal(SIGINT);
      return Action{};
    };
    const FaultyEngine engine{rig.scratch / "engine", at_call(place, interrupt)};
    Program cli{rig.cli(Words{"start", "--engine", engine.url()} + rig.spec_flags())};
    promise.set_value(&cli);
    const auto finished = cli.finish();
    CHECK(finished.status == 130);
    CHECK(finished.out.empty());
    CHECK(rig.leftovers().empty());
  }
}

TEST_CASE("a prepare that fails or hangs shows its output") {
  Rig rig;
  const auto failure = [&](const std::string& script) {
    return failure_of(
        [&] { std::ignore = rig.start({.image = rig.derive_image(bare, script), .start_timeout = 3s}); });
  };
  CHECK_THAT(failure("rmdir /home; touch /home"),
             Has("step 'prepare'") && Has("status 1") && Has("Not a directory"));
  CHECK_THAT(failure("rm /bin/sh; printf '#!/bin/bash\\necho stuck; sleep 300' >/bin/sh; chmod +x /bin/sh"),
             Has("step 'prepare'") && Has("did not end in time") && Has("stuck"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a server that never gets ready, or ends, shows its log") {
  Rig rig;
  const auto failure = [&](const std::string& script, const Words& instructions = {}) {
    const auto image = rig.derive_image(bare, script, instructions);
    return failure_of([&] { std::ignore = rig.start({.image = image, .start_timeout = 3s}); });
  };
  CHECK_THAT(failure("rm /bin/sh; cp /bin/true /bin/sh"), Has("start_failed") && Has("step 'wait'") &&
                                                              Has("did not get ready") &&
                                                              Has("sandboxctl: listening"));
  CHECK_THAT(failure("true", {"VOLUME /dev/sandboxctl-tunnel"}),
             Has("the server ended") && Has("cannot make the tunnel's folder"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("the API version is the lower of the engine's and ours") {
  const Rig rig;
  const auto first_call = [&](const std::string& offered) {
    FaultyEngine engine{rig.scratch / "engine", [&](std::size_t number, std::string&) {
                          return Action{FaultyEngine::reply(
                              200, "[]", number == 0 ? "API-VERSION: " + offered + "\r\n" : "")};
                        }};
    const auto failure = failure_of([&] { std::ignore = Manager{{.engine = engine.url()}}.list(); });
    return failure == "no error" ? engine.calls().back() : failure;
  };
  CHECK_THAT(first_call("1.41"), Has("GET /v1.41/"));
  CHECK_THAT(first_call("1.53"), Has("GET /v1.44/"));
  CHECK_THAT(first_call("1.39"), Has("Docker 20.10 or later"));
}

TEST_CASE("the automatic route is the tunnel when the engine does not share our files or our kernel") {
  const Rig rig;
  const bool shares_files = GENERATE(false, true);
  std::ignore = rig.folder("other");
  const FaultyEngine engine{rig.scratch / "engine", [&](std::size_t, std::string& call) {
                              const auto at = call.find(rig.state.string());
                              if (at == std::string::npos) return Action{};
                              // The control directory is missing for the engine, or is a folder in which we
                              // see no socket.
                              call.replace(at + rig.state.string().size() - 5, 5, "other");
                              if (shares_files)
                                fs::create_directories(call.substr(at, call.find('"', at) - at));
                              return Action{};
                            }};
  auto box = start_through(engine, rig);
  CHECK(box.info().route == Route::tunnel);
  CHECK(sh(box, "id -un") == "agent\n");
}

TEST_CASE("the automatic route is the tunnel when the engine may not enter the state folder") {
  const Rig rig;
  const auto refusal = FaultyEngine::reply(
      400, R"({"message": "error mounting to /opt/sandboxctl/private/door: permission denied"})");
  const FaultyEngine engine{rig.scratch / "engine", at_call(6, [&] { return Action{refusal}; })};
  CHECK(start_through(engine, rig).info().route == Route::tunnel);
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a network that the engine lacks is refused with the names that work") {
  const Rig rig;
  auto spec = rig.complete({});
  spec.network = "Public";
  CHECK_THAT(failure_of([&] { std::ignore = rig.manager.start(spec); }),
             Has("no such network") && Has("Public"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a limit that the engine drops is reported") {
  const Rig rig;
  const auto add_warning = [](const std::string& reply) {
    return FaultyEngine::reply(
        201, reply.substr(reply.find('{'), 72) + R"(,"Warnings":["Limitation discarded."]})");
  };
  const FaultyEngine engine{rig.scratch / "engine", [&](std::size_t, std::string& call) {
                              return contains(call, "/containers/create") ? Action{.edit_reply = add_warning}
                                                                          : Action{};
                            }};
  CHECK(run(rig.cli(Words{"start", "--engine", engine.url()} + rig.spec_flags())).err ==
        "warning: Limitation discarded.\n");
  CHECK(rig.manager.inspect(rig.name).warnings == Words{"Limitation discarded."});
}

}  // namespace sandboxctl::test
