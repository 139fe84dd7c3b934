#include <csignal>
#include <tuple>

#include "base/socket.h"
#include "base/text.h"
#include "support/rig.h"
#include "wire/json.h"

namespace sandboxctl::test {
namespace {

using wire::Json;

// One error, one hint and status 125; and the same as JSON.
void check_refusal(const Words& argv, const std::string& code, const std::string& text) {
  INFO(join(argv, " "));
  const auto plain = run(argv);
  CHECK(plain.status == 125);
  CHECK(plain.out.empty());
  const auto lines = split(trim(plain.err), '\n');
  INFO(plain.err);
  REQUIRE(lines.size() == 2);
  CHECK(lines[0].starts_with("error: "));
  CHECK(lines[1].starts_with("hint: "));
  CHECK_THAT(plain.err, Has(text));

  const auto json = run(argv + Words{"--json"});
  CHECK(json.status == 125);
  CHECK(json.err.empty());
  CHECK(Json::parse(json.out)["error"]["code"] == code);
}

}  // namespace

TEST_CASE("each verb's help has an example, and needs no engine") {
  const Rig rig;
  for (const std::string verb :
       {"start", "run", "shell", "exec", "stop", "ls", "inspect", "logs", "version"}) {
    const auto help = output_of(rig.cli({"--engine", "unix:///none", verb, "--help"}));
    CHECK_THAT(help.substr(help.find("Examples:")), Has("sandboxctl " + verb));
    CHECK(output_of(rig.cli({"help", verb})) == help);
  }
  CHECK(output_of(rig.cli({"--version"})) == "sandboxctl " + std::string{version()});
  CHECK(Json::parse(output_of(rig.cli({"version", "--json"})))["version"] == version());
}

TEST_CASE("an engine that is missing, down or closed to the user", "[docker]") {
  const Rig rig;
  const auto socket = rig.scratch / "engine";
  const Words ls{"ls", "--engine", "unix://" + socket.string()};
  check_refusal(rig.cli(ls), "engine_unreachable", "no engine is running");
  std::ignore = listen_unix(socket);
  check_refusal(
      Words{"env", "DOCKER_HOST=unix://" + socket.string()} + rig.cli(Words{"start"} + rig.spec_flags()),
      "engine_unreachable", "Connection refused");
  check_refusal(rig.cli({"ls", "--engine", "npipe://x"}), "invalid_argument", "its scheme is 'npipe'");

  fs::permissions(socket, fs::perms::owner_all);
  fs::copy_file(BINARY_DIR "/sandboxctl", rig.scratch / "sandboxctl");
  check_refusal(
      Words{"setpriv", "--reuid", "1000", "--regid", "1000", "--clear-groups", rig.scratch / "sandboxctl"} +
          ls,
      "engine_permission_denied", "usermod -aG docker");
}

TEST_CASE("the first program loads none of the second's libraries, and says when that one is missing") {
  const Rig rig;
  const auto alone = rig.scratch / "sandboxctl";
  fs::copy_file(BINARY_DIR "/sandboxctl", alone);
  CHECK_THAT(output_of({"ldd", alone}), !Has("libssl") && !Has("libsqlite") && !Has("libspdlog"));
  CHECK(run({alone, "--version"}).status == 0);
  check_refusal({alone, "eval", "check", "tasks"}, "not_found", "sandboxctl-service");
}

TEST_CASE("bad usage is refused before anything is made", "[docker]") {
  const Rig rig;
  const auto start = rig.cli(Words{"start"} + rig.spec_flags());
  const std::vector<std::pair<Words, std::string>> bad_flags{
      {{"--memory", "lots"}, "--memory: 'lots' is not a size"},
      {{"--memory", "512"}, "at least 16 MiB"},
      {{"--cpus", "nan"}, "cpus must be"},
      {{"--pids", "-1"}, "--pids"},
      {{"--route", "pigeon"}, "auto, socket, tunnel, tcp"},
      {{"--route", "tcp"}, "needs a network"},
      {{"--network", "host"}, "host's network"},
      {{"--name", "a/../b"}, "not a valid sandbox name"},
      {{"--image", "a?b"}, "not an image reference"},
      {{"--env", "NOT_SET_HERE"}, "has no value"},
      {{"--env", "=x"}, "not a variable's name"},
      {{"--label", "sandboxctl.format=9"}, "cannot be a label"},
      {{"--imag", "x"}, "--imag"}};
  for (const auto& [flags, text] : bad_flags) check_refusal(start + flags, "invalid_argument", text);
  check_refusal(start + Words{"--image", "sandboxctl-local/unknown"}, "image_not_found", "docker pull");
  check_refusal(rig.cli({"frobnicate"}), "invalid_argument", "frobnicate");
  check_refusal(rig.cli({"evl", "run", "tasks"}), "invalid_argument", "'evl' is not a verb");
  check_refusal(rig.cli(Words{"run"} + rig.spec_flags()), "invalid_argument", "exactly one command");
  check_refusal(rig.cli({"exec", rig.name, "ls"}), "invalid_argument", "go after '--'");
  check_refusal(rig.cli({"shell", rig.name, "-c", "a", "-c", "b"}), "invalid_argument", "given twice");
  check_refusal(rig.cli({"shell", rig.name}), "invalid_argument", "-c LINE");
  check_refusal(rig.cli({"shell", rig.name, "-c", "true", "--timeout", "soon"}), "invalid_argument",
                "--timeout");
  check_refusal(rig.cli({"shell", rig.name, "-c", "true"}), "sandbox_not_found", "sandboxctl ls");
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a name in use is refused, and its sandbox is untouched") {
  const Rig rig;
  auto box = rig.start();
  check_refusal(rig.cli(Words{"start"} + rig.spec_flags()), "name_in_use", "sandboxctl stop " + rig.name);
  CHECK(box.shell("true").ok());
  box.stop();
  CHECK(rig.leftovers().empty());
}

TEST_CASE("start, ls, inspect and stop", "[docker]") {
  const Rig rig;
  const auto started = Json::parse(output_of(
      Words{"env", "PASSED=from host", "http_proxy=http://127.0.0.1:1"} +
      rig.cli({"start", "--name", rig.name, "--image", bare, "--pull", "never", "--route", "tcp", "--label",
               "team=a=b", "--env", "PASSED", "-e", "LIST=[a,b]", "--workdir", "/tmp", "--json"})));
  CHECK(started == Json::parse(output_of(rig.cli({"inspect", rig.name, "--json"}))));
  CHECK(started["container_id"] == output_of({"docker", "inspect", "--format", "{{.Id}}", rig.container}));
  CHECK(started["labels"]["team"] == "a=b");
  CHECK(started["endpoint"].get<std::string>().starts_with("http://127.0.0.1:"));
  CHECK_THAT(output_of(rig.cli({"inspect", rig.name})), Has("running") && !Has(started["token"]));
  CHECK(output_of(rig.cli({"shell", rig.name, "-c", "echo \"$PASSED $LIST $PWD\""})) ==
        "from host [a,b] /tmp");

  CHECK_THAT(output_of(rig.cli({"ls"})), Has("NAME") && Has(rig.name));
  const auto listed = Json::parse(output_of(rig.cli({"ls", "--json"})))["sandboxes"];
  const auto mine =
      std::find_if(listed.begin(), listed.end(), [&](auto& item) { return item["name"] == rig.name; });
  REQUIRE((mine != listed.end()));
  for (const auto& field : mine->items()) CHECK(field.value() == started[field.key()]);
  CHECK((*mine)["image"] == bare);
  CHECK((*mine)["state"] == "running");

  CHECK(run(rig.cli({"stop", "missing-" + rig.name, rig.name})).status == 125);
  CHECK(rig.leftovers().empty());
  CHECK(output_of(rig.cli({"stop", "--force", rig.name, "--json"})) == R"({"stopped":[]})");
}

TEST_CASE("a command's streams and status become the program's own") {
  const Rig rig;
  auto box = rig.start();
  const auto shell = [&](const Words& arguments, const std::string& input = {}) {
    const auto finished = run(rig.cli(Words{"shell", rig.name} + arguments), input);
    return std::to_string(finished.status) + "|" + finished.out + "|" + finished.err;
  };
  CHECK(shell({"-c", "printf 'a\\377'; printf e >&2; exit 7"}) == "7|a\xff|e");
  CHECK(shell({"-c", "[ -d / ]"}) == "0||");
  CHECK(shell({"-c", ""}) == "0||");
  CHECK(shell({"-c", "cat"}, "unread") == "0||");
  CHECK(shell({"-ic", "cat"}, "passed") == "0|passed|");
  CHECK(shell({"-c", "kill -9 $$"}) == "137||");
  CHECK(shell({"-c", "echo early; sleep 300", "--timeout", "500ms"}) ==
        "124|early\n|warning: the command timed out\n");
  CHECK(shell({"-qc", "seq 9", "--max-output", "4"}) == "0|1\n\n[14 bytes left out]\n9\n|");
  CHECK(shell({"-c", "A=1", "--session", "other"}) + shell({"-c", "printf %s $A"}) == "0||0||");
  CHECK_THAT(shell({"-c", "echo hi; exit 124", "--json"}),
             Has("124|{") && Has(R"("outcome":"exited")") && Has(R"("stdout":"hi\n")"));
  CHECK(output_of(rig.cli({"exec", rig.name, "-u", "root", "--cwd", "/usr", "-e", "A=1", "--", "sh", "-c",
                           "echo $USER $PWD $A $*", "sh", "--json", "--", "-v"})) ==
        "root /usr 1 --json -- -v");
}

TEST_CASE("the command ends with the program that asked for it") {
  const Rig rig;
  auto box = rig.start({.route = GENERATE(Route::socket, Route::tunnel)});
  Program cli{rig.cli({"shell", rig.name, "-c", "A=kept; sleep 300 & yes"})};
  cli.expect("y\n");
  int number = 0;
  SECTION("Ctrl-C") { cli.signal(number = SIGINT); }
  SECTION("killed") { cli.signal(number = SIGKILL); }
  SECTION("a closed pipe") {
    number = SIGPIPE;
    cli.close_stdout();
  }
  const auto finished = cli.finish();
  CHECK(finished.status == 128 + number);
  CHECK(finished.err.empty());
  CHECK(sh(box, counting("count sleep; count yes; echo $A")) == "0\n0\nkept\n");
}

TEST_CASE("run removes its sandbox however the command ends") {
  const Rig rig;
  const auto start = rig.cli(Words{"run"} + rig.spec_flags());
  CHECK(run(start + Words{"--", "sh", "-c", "exit 3"}).status == 3);
  CHECK(rig.leftovers().empty());
  Program cli{start + Words{"-c", "echo up; sleep 300"}};
  cli.expect("up");
  cli.signal(SIGTERM);
  CHECK(cli.finish().status == 128 + SIGTERM);
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a command on a local engine loads none of the large libraries", "[docker]") {
  const Rig rig;
  const auto box = rig.start();
  const auto loaded = run(Words{"env", "LD_DEBUG=files"} + rig.cli({"shell", rig.name, "-c", "true"}));
  CHECK(loaded.status == 0);
  CHECK_THAT(loaded.err,
             Has("libyaml") && !Has("libcurl") && !Has("libarchive") && !Has("libgit2") && !Has("libssl"));
}

}  // namespace sandboxctl::test
