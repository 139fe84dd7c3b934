#include <future>
#include <tuple>

#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("the outcome tells what the status cannot") {
  const Rig rig;
  auto box = rig.start();
  const auto exit_status = [](const Result& result) {
    return std::string{to_string(result.outcome)} + " " + std::to_string(result.exit_code);
  };
  CHECK(exit_status(box.shell("(exit 124)")) == "exited 124");
  CHECK(exit_status(box.shell("sleep 300", {.timeout = 50ms})) == "timed_out 124");
  CHECK(exit_status(box.exec({"sleep", "300"}, {.timeout = 50ms})) == "timed_out 124");
  CHECK(exit_status(box.exec({"sh", "-c", "kill $$"})) == "signaled 143");
  CHECK(exit_status(box.exec({"no-such-program"})) == "exited 127");
  CHECK(exit_status(box.exec({"/etc/passwd"})) == "exited 126");
  CHECK_THAT(box.exec({"true"}, {.cwd = "/root"}).err, Has("cannot enter '/root': Permission denied"));

  CHECK_FALSE(box.shell("false").shell_restarted);
  CHECK(box.shell("exit").shell_restarted);
  CHECK_FALSE(box.shell("true").shell_restarted);
}

TEST_CASE("a shell that dies between commands is replaced, and the next result says so") {
  const Rig rig;
  auto box = rig.start();
  const auto pid = sh(box, "kept=yes; printf $$");
  box.exec({"sh", "-c", "kill -9 " + pid + "; while [ -e /proc/" + pid + " ]; do :; done"});
  const auto result = box.shell("echo $kept");
  CHECK(result.out == "yes\n");
  CHECK(result.shell_restarted);
}

TEST_CASE("exec passes its arguments as they are, and has no state") {
  const Rig rig;
  auto box = rig.start({.env = {{"A", "spec"}, {"B", "spec"}}});
  sh(box, "cd /usr; export A=shell");
  CHECK(box.exec({"printf", "%s|", "a b", "", "$A", "*"}).out == "a b||$A|*|");
  CHECK(box.exec({"sh", "-c", "echo $A $B $PWD $SANDBOXCTL >/dev/stdout"},
                 {.cwd = ".local", .env = {{"B", "call"}}})
            .out == "spec call /home/agent/.local 1\n");
  CHECK(box.exec({"sh", "-c", "echo $(id -u) $HOME"}, {.user = "root"}).out == "0 /root\n");
  CHECK(box.exec({"sh", "-c", "echo $(id -u) $(id -g)"}, {.user = "4242:users"}).out == "4242 100\n");
  CHECK_FAILS(box.exec({"id"}, {.user = "nobody-here"}), "unknown_user");
  CHECK_FAILS(box.exec({"id"}, {.user = "4294967295"}), "unknown_user");
  CHECK_FAILS(box.exec({}), "no program");
  CHECK_FAILS(box.shell("id", {.user = "root"}), "use exec");
  CHECK_FAILS(box.shell("echo \xff"), "not UTF-8");
}

TEST_CASE("a timeout or a cancel leaves nothing of the command") {
  const auto route = GENERATE(Route::socket, Route::tunnel);
  const Rig rig;
  auto box = rig.start({.route = route});
  const std::string line = "trap '' TERM; (setsid sleep 300 &); echo up; sleep 300";

  SECTION("timeout") {
    CHECK(box.exec({"sh", "-c", line}, {.timeout = 300ms}).outcome == Outcome::timed_out);
  }
  SECTION("cancel, with more stdin waiting than any buffer holds") {
    std::stop_source stop;
    const auto result = box.shell(line, {.input = std::string(20 * MiB, 'x'),
                                         .on_output = [&](Stream, std::string_view) { stop.request_stop(); },
                                         .stop = stop.get_token()});
    CHECK(result.outcome == Outcome::cancelled);
    CHECK(box.shell("touch ran", {.stop = stop.get_token()}).outcome == Outcome::cancelled);
    CHECK_FAILS(box.stat("ran"), "not_found");
  }
  SECTION("a callback that throws") {
    CHECK_THROWS_AS(box.shell(line, {.on_output = [](Stream, std::string_view) { throw std::bad_cast{}; }}),
                    std::bad_cast);
  }
  CHECK(sh(box, counting("count sleep")) == "0\n");
}

TEST_CASE("sessions run side by side, and one session's commands in order") {
  const Rig rig;
  auto box = rig.start();
  sh(box, "mkfifo gate; who=default");
  std::promise<void> began;
  auto first = std::async(std::launch::async, [&] {
    return box.shell("echo; read <gate; order=first",
                     {.on_output = [&](Stream, std::string_view) { began.set_value(); }});
  });
  began.get_future().wait();
  auto second = std::async(std::launch::async, [&] { return box.shell("echo $order second"); });

  CHECK(box.shell("touch never", {.timeout = 100ms}).outcome == Outcome::timed_out);
  CHECK(box.shell("echo >gate; echo \"[$who]\"; who=other", {.session = "other"}).out == "[]\n");
  CHECK(first.get().ok());
  CHECK(second.get().out == "first second\n");
  CHECK_FAILS(box.stat("never"), "not_found");

  const auto close = [&](Stream, std::string_view) { box.close_session("other"); };
  CHECK(box.shell("echo; sleep 300", {.session = "other", .on_output = close}).outcome == Outcome::cancelled);
  CHECK(box.shell("echo \"[$who]\"", {.session = "other"}).out == "[]\n");
  CHECK_FAILS(box.shell("true", {.session = "../x"}), "not a valid session name");
}

TEST_CASE("output streams as it comes, and a slow reader holds the command back") {
  const auto route = GENERATE(Route::socket, Route::tunnel);
  const Rig rig;
  auto box = rig.start({.route = route});
  std::size_t total = 0;
  const auto take = [&](Stream, std::string_view bytes) {
    // While this is blocked the writer must come to a stop, far short of its end.
    if (total == 0)
      CHECK(box.exec({"sh", "-c", "until [ -e done ]; do :; done"}, {.timeout = 1s}).outcome ==
            Outcome::timed_out);
    total += bytes.size();
  };
  const auto result = box.shell("head -c 64M /dev/zero; touch done", {.on_output = take});
  CHECK(result.ok());
  CHECK(total == 64 * MiB);
  CHECK(result.out.empty());
  CHECK_FALSE(result.truncated);
}

TEST_CASE("heavy output arrives exactly, and an agent that reads it away cannot upset the frames") {
  const Rig rig;
  auto box = rig.start({.route = GENERATE(Route::socket, Route::tunnel)});
  const auto content = random_bytes(8 * MiB, 1);
  box.write_file("content", content);
  const auto result = box.shell("cat content; cat content >&2");
  CHECK((result.out == content && result.err == content));

  const auto robbed = box.shell(
      "cat /proc/$$/fd/1 >/dev/null & for i in {1..8}; do cat content; done; kill $!; wait; (exit 7)");
  CHECK(robbed.exit_code == 7);
  CHECK(sh(box, "echo next") == "next\n");
}

TEST_CASE("collected output keeps its head and its tail") {
  const Rig rig;
  auto box = rig.start();
  const auto result = box.shell("seq 100000; echo e >&2", {.max_output = 14});
  CHECK(result.out == "1\n2\n3\n4100000\n");
  CHECK(result.err == "e\n");
  CHECK(result.truncated);
  CHECK(result.text(Stream::out) + result.text(Stream::err) ==
        "1\n2\n3\n4\n[588881 bytes left out]\n100000\ne\n");
  CHECK_THAT(to_json(result), Has(R"("stdout_gap":{"offset":7,"size":588881})") && !Has("stderr_gap"));
  CHECK(run(rig.cli({"exec", rig.name, "--max-output", "8", "--", "seq", "9"})).out ==
        "1\n2\n\n[10 bytes left out]\n8\n9\n");
  CHECK(box.shell("head -c 17M /dev/zero").out.size() == 16 * MiB);
}

TEST_CASE("50 MiB of stdin and 1 MiB of arguments arrive whole") {
  const auto route = GENERATE(Route::socket, Route::tunnel, Route::tcp);
  const Rig rig;
  auto box = rig.start({.route = route});
  const auto data = random_bytes(50 * MiB, 1);
  CHECK((box.shell("cat", {.input = data, .max_output = 64 * MiB}).out == data));
  CHECK((box.exec({"cat"}, {.input = data, .max_output = 64 * MiB}).out == data));
  CHECK(box.shell("head -c 3 | wc -c", {.input = data}).out == "3\n");
  CHECK(box.shell("read -r a; echo $a; cat", {.input = "one\ntwo"}).out == "one\ntwo");

  const Words arguments(16, std::string(64 * KiB, 'a'));
  CHECK((box.exec(Words{"printf", "%s"} + arguments).out == std::string(MiB, 'a')));
  CHECK(sh(box, "x='" + std::string(MiB, 'a') + "'; echo ${#x}") == "1048576\n");
  CHECK_FAILS(box.shell(std::string(9 * MiB, ':')), "limit_exceeded");
}

TEST_CASE("init lines run in each new or replaced shell, before its state") {
  const Rig rig;
  auto box = rig.start({.init = {"echo noise; echo x >>~/inits", "MODE=init; hello() { echo hi; }"}});
  CHECK(sh(box, "hello; MODE=changed") == "hi\n");
  box.shell("exit");
  CHECK(sh(box, "echo $MODE") == "changed\n");
  CHECK(box.shell("echo $MODE; wc -l <~/inits", {.session = "new"}).out == "init\n3\n");
}

TEST_CASE("an init line that fails, fails the start") {
  const Rig rig;
  const std::string line = GENERATE("echo no conda >&2; false", "echo no conda; exit 1");
  const auto failure = failure_of([&] { std::ignore = rig.start({.init = {line, "true"}}); });
  CHECK_THAT(failure, Has("init_failed") && Has("step 'init'") && Has("no conda"));
  CHECK(rig.leftovers().empty());
}

TEST_CASE("a sensitive command is in no log and no file") {
  const Rig rig;
  auto box = rig.start();
  sh(box, "echo ordinary");
  box.shell(": hunter2", {.sensitive = true});
  box.exec({"true", "hunter2"}, {.sensitive = true});
  const auto process = box.spawn({"true", "hunter2"}, {.sensitive = true});
  CHECK(process.wait());
  CHECK(process.info().command == "[sensitive]");
  CHECK(box.exec({"grep", "-rlD", "skip", "hunter2", "/dev/sandboxctl", "/home", "/var/log"},
                 {.user = "root", .sensitive = true})
            .out.empty());
  sh(box, "echo last");
  REQUIRE(eventually([&] { return Has("echo last").match(box.logs()); }));
  CHECK_THAT(box.logs(), Has("echo ordinary") && Has("[sensitive]") && !Has("hunter2"));
}

TEST_CASE("what a job writes after its command comes with the next result, apart from that one's output") {
  const Rig rig;
  auto box = rig.start();
  sh(box, "mkfifo /tmp/go; (read -r _ </tmp/go; echo FAILED; exit 1) &");
  const auto waited = box.shell("echo >/tmp/go; wait $!; echo $?");
  CHECK(waited.out == "1\n");
  CHECK(waited.background_output == "FAILED\n");
  CHECK(box.shell("true").background_output.empty());

  sh(box, "(read -r _ </tmp/go; printf 'line %s\\n' {1..100000}) &");
  const auto flood = box.shell("echo >/tmp/go; wait $!").background_output;
  CHECK((flood.size() < 9000 && flood.starts_with("line 1\n") && flood.ends_with("line 100000\n")));
}

TEST_CASE("an EXIT trap speaks after a failure under set -e, and never runs for a later command") {
  const Rig rig;
  auto box = rig.start();
  const auto failed = box.shell("set -e; trap 'echo FAILED; echo WHY >&2' EXIT; echo first >&2; false");
  CHECK(failed.exit_code == 1);
  CHECK(failed.err == "first\nFAILED\nWHY\n");

  const auto inner = box.shell("set +e; ( set -e; trap 'echo bye' EXIT; false ); echo $?");
  CHECK(inner.out + inner.err == "1\nbye\n");

  sh(box, "d=$(mktemp -d); trap 'rm -rf $d' EXIT");
  sh(box, "d=/tmp/keep; mkdir $d");
  const auto later = box.shell("set -e; false");
  CHECK((later.shell_restarted && later.err.empty()));
  CHECK(sh(box, "ls -d $d") == "/tmp/keep\n");
}

TEST_CASE("a restart says when the latest state was too large to keep") {
  const Rig rig;
  auto box = rig.start();
  CHECK_FALSE(box.shell("old=1; exit").state_lost);
  sh(box, "cd /tmp; printf -v big %9000000s");
  CHECK(box.shell(GENERATE("exit", "kill -9 $$")).state_lost);
  const auto after = box.shell("echo $old ${#big}");
  CHECK((after.out == "1 0\n" && !after.state_lost));
}

TEST_CASE("pagers and editors never wait") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer});
  sh(box,
     "git init -q repo && cd repo && git commit -q --allow-empty -m one && git commit -q --allow-empty "
     "--amend");
  CHECK(sh(box, "git -p log --format=%s") == "one\n");
  for (const auto* line :
       {"git commit --allow-empty", "less /etc/passwd", "vi x", "python3", "python3 -c 'help(str)'"}) {
    INFO(line);
    CHECK(box.shell(line, {.timeout = 30s}).outcome == Outcome::exited);
  }
}

}  // namespace sandboxctl::test
