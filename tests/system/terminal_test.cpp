#include <csignal>

#include "base/rollback.h"
#include "base/text.h"
#include "support/pty.h"
#include "support/rig.h"

namespace sandboxctl::test {

TEST_CASE("a terminal has job control, follows the window, and runs a full-screen program") {
  const Rig rig;
  auto box = rig.start({.image = devcontainer, .route = GENERATE(Route::socket, Route::tunnel)});
  sh(box, "cd /tmp; FROM=session; set -e");
  const Pty pty;
  const auto modes = pty.modes();
  Program cli{Words{"env", "TERM=xterm"} + rig.cli({"shell", rig.name}), "", &pty.ends};
  cli.expect(":/tmp$ ");
  CHECK(pty.modes() != modes);
  pty.type("echo $FROM $TERM ${PAGER-nopager} $(stty size)\r");
  cli.expect("session xterm nopager 30 100");

  pty.type("vi -u NONE note\r");
  cli.expect("\x1b[?1049h");  // the alternate screen
  cli.expect("[New");
  // vi misses a signal that comes just as it starts to wait.
  sh(box, "until grep -qs '(vi) S' /proc/[0-9]*/stat; do :; done");
  pty.resize(40, 120);
  cli.expect("\x1b[39;1H~");
  pty.type("ihello\x1b:wq\r");
  cli.expect(":/tmp$ ");
  CHECK(box.read_file("/tmp/note") == "hello\n");

  // Python misses a signal that comes just as it starts to wait, so it waits briefly and often.
  box.write_file("/tmp/job.py",
                 "import os, signal, time\n"
                 "signal.signal(signal.SIGCONT, lambda *_: os.write(1, b'48\\n'))\n"
                 "os.write(1, b'42\\n')\n"
                 "while True: time.sleep(0.05)\n");
  pty.type("python3 job.py\r");
  cli.expect("42\r");
  pty.type("\x1a");
  cli.expect("Stopped");
  pty.type("fg\r");
  cli.expect("48\r");
  pty.type("\x03");
  cli.expect("KeyboardInterrupt");
  cli.expect(":/tmp$ ");

  pty.type("exit 5\r");
  CHECK(cli.finish().status == 5);
  CHECK(pty.modes() == modes);
}

TEST_CASE("the user's terminal is restored however the command ends") {
  const Rig rig;
  auto box = rig.start();
  const Pty pty;
  const auto modes = pty.modes();
  const std::string ending = GENERATE("Ctrl-C", "SIGTERM", "SIGHUP", "the sandbox dies");
  Program cli{rig.cli({"exec", rig.name, "-t", "--", "cat", "-n"}), "", &pty.ends};
  pty.type("ready\r");
  cli.expect("1\tready");

  int status = 125;
  if (ending == "Ctrl-C") {
    pty.type("\x03");
    status = 128 + SIGINT;
  } else if (ending == "the sandbox dies") {
    box.stop();
  } else {
    const int number = ending == "SIGTERM" ? SIGTERM : SIGHUP;
    cli.signal(number);
    status = 128 + number;
  }
  CHECK(cli.finish().status == status);
  CHECK(pty.modes() == modes);
}

TEST_CASE("a full-screen program outlasts its window in tmux, and is drawn again in the next") {
  const Rig rig;
  auto box =
      rig.start({.image = devcontainer, .route = GENERATE(Route::socket, Route::tunnel), .durable = true});
  box.detach();
  const Words tmux{"tmux", "-f", "/dev/null", "-S", rig.scratch / "tmux"};
  const Rollback end_tmux{[&] { run(tmux + Words{"kill-server"}); }};
  const auto open_window = [&](const std::string& columns, const std::string& verb) {
    output_of(tmux + Words{"new-session", "-d", "-s", verb, "-x", columns, "-y", "20", "env", "TERM=xterm"} +
              rig.cli({verb, rig.name}));
  };
  const auto type = [&](const Words& keys) { output_of(tmux + Words{"send-keys"} + keys); };
  const auto screen = [&] { return run(tmux + Words{"capture-pane", "-p"}).out; };
  const auto shows = [&](const std::string& text) {
    return eventually([&] { return contains(screen(), text); });
  };
  const auto close_window = [&](const std::string& name) {
    output_of(tmux + Words{"kill-session", "-t", name});
    REQUIRE(eventually([&] { return !box.processes().at(0).is_attached; }));
  };
  output_of(tmux + Words{"start-server", ";", "set", "-g", "exit-empty", "off"});

  open_window("80", "shell");
  REQUIRE(shows("$"));
  type({"vi -u NONE /tmp/note", "Enter"});
  REQUIRE(shows("[New"));
  type({"iunsaved text"});
  REQUIRE(shows("unsaved text"));
  close_window("shell");
  CHECK_THAT(output_of(rig.cli({"ps", rig.name})), Has("1   detached  yes       bash"));

  open_window("80", "attach");
  CHECK(shows("unsaved text\n~\n~"));
  close_window("attach");
  open_window("60", "attach");
  CHECK(shows("unsaved text\n~\n~"));
  CHECK(output_of(tmux + Words{"display", "-p", "#{alternate_on}"}) == "1");
  type({" and more", "Escape"});
  REQUIRE(shows("unsaved text and more"));
  type({":wq", "Enter"});
  REQUIRE(eventually([&] { return box.exec({"test", "-s", "/tmp/note"}).ok(); }));
  CHECK(box.read_file("/tmp/note") == "unsaved text and more\n");
}

TEST_CASE("the detach keys leave a terminal running, and its end reaches whoever attaches") {
  const Rig rig;
  auto box = rig.start();
  CHECK_THAT(run(rig.cli({"attach", rig.name})).err, Has("needs a terminal"));
  const Pty pty, other;
  const auto modes = pty.modes();
  CHECK(Program{rig.cli({"attach", rig.name}), "", &pty.ends}.finish().status == 125);

  Program first{rig.cli({"exec", rig.name, "-t", "--", "bash", "-c",
                         R"(printf '\e[?1000h\e[6nasked\n'; cat -v; exit 7)"}),
                "", &pty.ends};
  first.expect("\x1b[6nasked");
  // A Ctrl-P that stands alone is the program's.
  pty.type("\x10");
  first.expect("^P");
  pty.type("\r\x10\x11");
  first.expect("\x1b[?1000l");
  first.expect("sandboxctl attach " + rig.name);
  CHECK(first.finish().status == 0);
  CHECK(pty.modes() == modes);

  Program second{rig.cli({"attach", rig.name}), "", &pty.ends};
  second.expect("\x1b[?1000hasked");
  Program third{rig.cli({"attach", rig.name, "1"}), "", &other.ends};
  second.expect("detached");
  CHECK(second.finish().status == 0);
  third.expect("asked");
  other.type("\x04");
  CHECK(third.finish().status == 7);
  CHECK(box.processes().empty());
  CHECK_FAILS(box.process(1).attach({}), "no_such_process");
  CHECK_FAILS(box.spawn({"true"}).attach({}), "has no terminal");
}

TEST_CASE("a terminal of a type that the image lacks still works, with UTF-8") {
  const Rig rig;
  auto box = rig.start({.image = debian});
  const auto on = [&](const std::string& type) { return CommandOptions{.terminal = Terminal{{}, type}}; };
  const std::string line = "clear >/dev/null && word=é && echo $TERM ${#word}";
  CHECK(box.exec({"bash", "-c", line}, on("xterm-ghostty")).out == "xterm-256color 1\r\n");
  CHECK(box.shell(line, on("xterm-ghostty")).out == "xterm-256color 1\r\n");
  CHECK(box.shell(line, on("vt100")).out == "vt100 1\r\n");
  CHECK(sh(box, "echo ${LANG-none}") == "none\n");
}

TEST_CASE("a line on a terminal runs in a copy of the session") {
  const Rig rig;
  auto box = rig.start();
  sh(box, "A=1");
  CHECK(box.shell("[ -t 1 ] && echo $A >&2; A=2", {.terminal = Terminal{}}).out == "1\r\n");
  CHECK(sh(box, "echo $A") == "1\n");
  CHECK_THAT(box.exec({"wc", "-c"}, {.input = "abc", .terminal = Terminal{}}).out, Has("3\r\n"));
  CHECK(box.shell("sleep 300", {.timeout = 300ms, .terminal = Terminal{}}).outcome == Outcome::timed_out);
  CHECK(sh(box, counting("count sleep")) == "0\n");
}

}  // namespace sandboxctl::test
