// These test the verb `agent`, with an agent file whose program runs its prompt as a script. The real agents
// are in tests/labs.
#include <csignal>

#include "base/sha256.h"
#include "base/text.h"
#include "support/faulty_engine.h"
#include "support/pty.h"
#include "support/rig.h"
#include "support/servers.h"
#include "support/web_server.h"

namespace sandboxctl::test {
namespace {

constexpr auto script_agent = R"(name: script
program: {name: script-agent, package: Script.Agent, version: '1.0', folder: inner, path: bin/run}
env: {MOOD: calm}
logins:
  - unless_set: OTHER_SERVER
    inference: {url: '${MODEL_URL}', secret: {env: MODEL_KEY, as: KEY}}
login_hint: set MODEL_KEY
conversation: .script/talk
start: |
  if [[ $mode == terminal ]]; then PS1='agent> ' exec bash --norc; fi
  CONTINUES=$continues MODEL=$model exec "$program" -c "$prompt" agent "$@"
)";

class AgentUser {
 public:
  AgentUser() {
    write_text(file, script_agent);
    write_text(folder / "file", "old\n");
    on_host(
        "git init -qb main && git add . && git -c user.name=User -c user.email=user@example.invalid commit "
        "-qm first");
    write_text(rig.folder("wheel/inner/bin") / "run", "#!/bin/sh\nexec bash \"$@\"\n");
    on_host("cd ../wheel && python3 -m zipfile -c ../agent.whl inner");
    wheel = read_text(rig.scratch / "agent.whl");
    digest_ = sha256_hex(wheel);
  }

  [[nodiscard]] Words command(const Words& flags, const Words& variables = {}) const {
    const auto url = "http://127.0.0.1:" + std::to_string(server.port());
    return Words{"env",
                 "-C",
                 folder,
                 "MODEL_KEY=the-real-key",
                 "MODEL_URL=" + url,
                 "PIP_INDEX_URL=" + url + "/simple",
                 "XDG_CACHE_HOME=" + (rig.scratch / "cache").string()} +
           variables + rig.cli(Words{"agent", file} + rig.spec_flags(devcontainer) + flags);
  }
  [[nodiscard]] Finished ask(const std::string& prompt, const Words& flags = {},
                             const Words& variables = {}) const {
    return run(command(Words{"-p", prompt} + flags, variables));
  }
  std::string on_host(const std::string& line) const {
    return output_of({"env", "-C", folder, "sh", "-c", line});
  }
  [[nodiscard]] bool has_sandbox() const {
    return std::ranges::count(rig.manager.list(), rig.name, &SandboxSummary::name) > 0;
  }

  Rig rig;
  const fs::path file = rig.scratch / "script.yaml", folder = rig.folder("project");
  std::string wheel;
  WebServer server{[this](const std::string& request) { return answer(request); }, "localhost",
                   rig.scratch / "ca.pem"};

 private:
  [[nodiscard]] std::string answer(const std::string& request) const {
    if (request.starts_with("GET /simple/script-agent/"))
      return WebServer::reply(R"(<a href="../../files/script_agent-1.0-py3-none-any.whl#sha256=)" + digest_ +
                              R"(">)");
    if (request.starts_with("GET /files/")) return WebServer::reply(wheel);
    return WebServer::reply(R"({"model":"m","usage":{"input_tokens":7,"output_tokens":3}})",
                            "Content-Type: application/json\r\n");
  }

  std::string digest_;
};

}  // namespace

TEST_CASE("a headless agent's work is kept until it is merged, and it goes on where it stopped") {
  AgentUser user;
  const auto first = user.ask(R"(echo new >file; git commit -qam second; echo loose >other
    mkdir -p ~/.script/talk; echo said >~/.script/talk/log; setsid sleep 1000 >/dev/null 2>&1 &
    curl -so /dev/null -d '{}' 'https://inference.local/v1/messages?[1-2]'
    curl -so /dev/null 'https://pypi.org/?[1-3]'
    echo "$MOOD $MODEL $1 $KEY"; exit 3)",
                              {"--model", "m", "--", "a 'b'"});
  CHECK(first.status == 3);
  CHECK_THAT(first.out, Has("calm m a 'b' ") && !Has("the-real-key"));
  CHECK_THAT(user.server.requests().back(), Has("the-real-key"));
  CHECK_THAT(first.err, Has("modified  file") && Has("denied    GET https://pypi.org/?1  [3 times]") &&
                            Has("tokens of m: 14 in, 6 out, in 2 replies") &&
                            Has("sandboxctl merge " + user.rig.name));
  CHECK(user.on_host("cat file") == "old");
  CHECK(eventually([&] { return user.rig.gateways().empty(); }));

  CHECK_THAT(user.ask("true", {"--continue", "--memory", "1GiB"}).err,
             Has("was started with other settings"));
  CHECK_THAT(user.ask("true", {"--continue", "--init", "true"}).err, Has("was started with other settings"));
  const auto second =
      user.ask("cat other ~/.script/talk/log; echo $CONTINUES; pgrep sleep; true", {"--continue", "--apply"});
  CHECK(second.out == "loose\nsaid\nyes\n");
  CHECK(user.on_host("git log -1 --format=%s; cat file other") == "second\nnew\nloose");
  CHECK_FALSE(user.has_sandbox());

  CHECK(user.ask("cat ~/.script/talk/log; echo $CONTINUES", {"--continue"}).out == "said\nyes\n");
  CHECK(user.ask("ls ~/.script; echo $CONTINUES").out == "\n");
  CHECK_FALSE(user.has_sandbox());
  CHECK(std::ranges::count_if(user.server.requests(), [](auto& one) { return contains(one, "/files/"); }) ==
        1);
}

TEST_CASE("a later run hides no kept work, and a merge names all that it has fetched") {
  AgentUser user;
  const auto unnamed = [&](const Words& flags) {
    auto command = user.command(flags);
    const auto name = std::ranges::find(command, "--name");
    command.erase(name, name + 2);
    return run(command);
  };
  CHECK(user.ask("git switch -qc side; git commit -q --allow-empty -m aside; git switch -q main; echo a >a")
            .status == 0);
  CHECK_THAT(unnamed({"-p", "true"}).err, Has("an earlier run in this folder stays in " + user.rig.name));
  const auto last = unnamed({"-p", "cat a", "--continue", "--apply"});
  CHECK(last.out == "a\n");
  CHECK_THAT(last.err, Has("fetched   refs/sandboxctl/" + user.rig.name + "/side") && Has("--undo"));
}

TEST_CASE("work that cannot be merged, or whose agent was interrupted, is kept") {
  AgentUser user;
  Program agent{user.command(
      {"-p", "echo theirs >file; echo begun; until [[ -e /tmp/go ]]; do sleep 0.05; done", "--apply"})};
  agent.expect("begun");
  CHECK_THAT(user.ask("true", {"--continue"}).err, Has("the agent is at work"));
  const bool is_interrupted = GENERATE(false, true);
  if (is_interrupted) agent.signal(SIGINT);
  if (!is_interrupted) write_text(user.folder / "file", "ours\n");
  if (!is_interrupted) user.rig.manager.attach(user.rig.name).write_file("/tmp/go", "");
  const auto ended = agent.finish();
  CHECK(ended.status == (is_interrupted ? 130 : 125));
  CHECK_THAT(ended.err, Has("is kept, with 1 unapplied change"));
  CHECK(user.on_host("cat file") == (is_interrupted ? "old" : "ours"));
  CHECK_THAT(user.rig.manager.diff(user.rig.name).changes.at(0).patch, Has("+theirs"));
}

TEST_CASE("in a terminal, the agent outlasts its window, and the user decides at the end") {
  AgentUser user;
  {
    const Pty closed;
    Program first{user.command({}), {}, &closed.ends};
    first.expect("agent> ");
    closed.type("echo new >file; word=kept; echo $((6 * 7))\n");
    first.expect("42");
    first.signal(SIGHUP);
    CHECK(first.finish().status == 129);
  }
  CHECK_THAT(user.ask("true", {"--continue"}).err, Has("still in its terminal"));
  const Pty terminal;
  Program second{user.command({}), {}, &terminal.ends};
  second.expect("Go on with the last run");
  terminal.type("\n");
  second.expect("agent> ");
  terminal.type("echo was-$word; exit\n");
  second.expect("was-kept");
  second.expect("[d]iscard?");
  terminal.type("v\n");
  second.expect("+new");
  second.expect("[d]iscard?");
  const std::string answer = GENERATE("m\n", "\n", "Discard\n", "\x03");
  terminal.type(answer);
  CHECK(second.finish().status == (answer == "\x03" ? 130 : 0));
  CHECK(user.on_host("cat file") == (answer == "m\n" ? "new" : "old"));
  CHECK(user.has_sandbox() == (answer.size() == 1));
}

TEST_CASE("the host's own copy of an agent is used if it can run in an image") {
  AgentUser user;
  fs::copy_file("/bin/bash-static", user.rig.folder("bin") / "script-agent");
  const auto path = "PATH=" + (user.rig.scratch / "bin").string() + ":/usr/bin:/bin";
  CHECK(user.ask("readlink /proc/$$/exe; true", {}, {path}).out == "/opt/agents/script-agent/bin/run\n");
  CHECK(user.server.requests().empty());
  write_text(user.rig.scratch / "bin/script-agent", "#!/opt/on/the/host\n");
  CHECK(user.ask("echo from the wheel", {}, {path}).out == "from the wheel\n");
}

TEST_CASE("an engine on another machine is sent a copy of the agent", "[docker]") {
  AgentUser user;
  const TlsFront front{user.rig, real_engine_socket()};
  CHECK(user.ask("echo new >file; echo ran", {"--apply"}, front.env()).out == "ran\n");
  CHECK(user.on_host("cat file") == "new");
}

TEST_CASE("an agent cannot change its own file") {
  AgentUser user;
  fs::copy_file(user.file, user.folder / "agent.yaml");
  auto command = user.command({"-p", "echo '# more' >>agent.yaml", "--apply"});
  std::ranges::replace(command, user.file.string(), std::string{"agent.yaml"});
  CHECK_THAT(run(command).err, Has("agent.yaml") && Has("is kept"));
  CHECK(read_text(user.folder / "agent.yaml") == script_agent);
}

TEST_CASE("what an agent lacks is named before anything starts") {
  AgentUser user;
  const auto refusal = [&](const Words& flags, const Words& variables = {}) {
    const auto ended = user.ask("true", flags, variables);
    CHECK(ended.status == 125);
    return ended.err;
  };
  CHECK_THAT(refusal({}, {"MODEL_KEY="}),
             Has("script has no login") && Has("$MODEL_KEY") && Has("set MODEL_KEY"));
  CHECK_THAT(refusal({}, {"OTHER_SERVER=a"}), Has("never sent to the server in $OTHER_SERVER"));
  CHECK_THAT(refusal({}, {"MODEL_URL=localhost"}),
             Has("with $MODEL_URL as it is set") && Has("script.yaml:6"));
  CHECK_THAT(refusal({"--continue"}), Has("no earlier run in this folder"));
  CHECK_THAT(run(user.command({})).err, Has("needs a terminal") && Has("-p PROMPT"));
  CHECK_THAT(run(user.rig.cli({"agent", "claud", "-p", "a"})).err,
             Has("aider, claude, codex, mini-swe-agent"));
  CHECK(user.server.requests().empty());
  user.wheel += "changed";
  CHECK_THAT(refusal({}), Has("its SHA-256 is not the index's") && Has("install script-agent"));
  CHECK_THAT(refusal({}, {"PIP_INDEX_URL=http://127.0.0.1:" + std::to_string(user.server.port())}),
             Has("it has no wheel for linux/"));
  write_text(user.file, std::string{script_agent} + "strat: a\n");
  CHECK_THAT(refusal({}), Has("script.yaml:12: unknown key 'strat'"));
  CHECK(user.rig.leftovers().empty());
}

}  // namespace sandboxctl::test
