import io
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import DEBIAN, DEVCONTAINER, EXAMPLES, OFFLINE, exists, run

import sandboxctl
from sandboxctl import (
    AsyncProcess,
    AsyncSandbox,
    CancelScope,
    Manager,
    Mount,
    Pool,
    Process,
    Sandbox,
    Terminal,
    UsageError,
)


@pytest.fixture(scope="module")
def box():
    with Sandbox(**OFFLINE | {"image": DEVCONTAINER}) as started:
        yield started


@pytest.mark.parametrize(
    ("header", "classes"),
    [
        ("Sandbox", (Sandbox, AsyncSandbox)),
        ("Process", (Process, AsyncProcess)),
        ("Manager", (Manager,)),
        ("Pool", (Pool,)),
    ],
)
def test_each_method_of_the_cpp_api_is_there_and_documented(header, classes):
    text = (EXAMPLES.parent / f"include/sandboxctl/{header.lower()}.h").read_text()
    public = re.sub(r"//.*", "", text).split(f"class {header} {{")[1].split("private:")[0]
    # Those that are left out are attributes or constructors here.
    methods = set(re.findall(r"[\w>&] ([a-z_]+)\(", public)) - {"name", "id", "start", "attach", "pool", "bridge"}
    methods -= {"open_task"}
    assert methods & {"info", "inspect"}
    for kind in classes:
        assert [name for name in methods if not (hasattr(kind, name) and getattr(kind, name).__doc__)] == []


def test_a_commands_fate_is_a_value(box):
    box.shell("cd /tmp; word=hello")
    result = box.shell(r"printf '%s\xff' $word $PWD; echo oops >&2; (exit 3)")
    assert (result.outcome, result.exit_code, result.ok) == ("exited", 3, False)
    assert result.stdout_bytes == b"hello\xff/tmp\xff"
    assert (result.stdout, result.stderr) == ("hello\ufffd/tmp\ufffd", "oops\n")
    assert box.shell("sleep 300", timeout="50ms").outcome == "timed_out"
    assert box.shell("echo $word", session="other").stdout == "\n"
    script = "id -u; pwd; echo $A; cat"
    result = box.exec(["sh", "-c", script], user="root", cwd="/etc", env={"A": "é"}, input=b"\0", timeout=None)
    assert result.stdout == "0\n/etc\né\n\0"
    cut = box.shell("seq 9", max_output=8)
    assert (cut.truncated, cut.stdout_gap, cut.stderr_gap) == (True, sandboxctl.Gap(4, 10), None)
    assert (cut.stdout_bytes, cut.stdout) == (b"1\n2\n8\n9\n", "1\n2\n\n[10 bytes left out]\n8\n9\n")
    assert box.exec(["stty", "size"], terminal=Terminal(30, 100)).stdout == "30 100\r\n"


def test_output_streams_and_a_callback_that_raises_stops_the_command(box):
    seen = []
    box.shell("echo out; echo err >&2", on_output=lambda *piece: seen.append(piece))
    assert sorted(seen) == [("stderr", b"err\n"), ("stdout", b"out\n")]
    with pytest.raises(ZeroDivisionError):
        box.shell("echo; sleep 301", on_output=lambda *_: 1 / 0)
    assert not box.shell("pgrep -xf 'sleep 301'").ok


def test_files(box, tmp_path):
    box.write_file("/tmp/f/text", "é\r\n", mode=0o600)
    box.write_file("/tmp/f/\udcff", io.BytesIO(b"\xff" * 1_000_000))
    assert box.read_file("/tmp/f/text") == "é\r\n"
    copy = io.BytesIO()
    box.read_into("/tmp/f/\udcff", copy)
    assert copy.getvalue() == box.read_bytes("/tmp/f/\udcff") == b"\xff" * 1_000_000
    assert [(file.name, file.mode) for file in box.list("/tmp/f")] == [("text", 0o600), ("\udcff", 0o644)]
    progress = []
    box.copy_out("/tmp/f", tmp_path, on_progress=lambda done, total: progress.append(total))
    assert progress[-1] == 1_000_004
    box.remove("/tmp/f", recursive=True)
    box.copy_in(tmp_path / "f", "/tmp/g")
    assert box.stat("/tmp/g").type == "directory"


def test_errors_are_typed(box):
    with pytest.raises(FileNotFoundError, match="missing") as caught:
        box.read_file("missing")
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, sandboxctl.FileError)
    assert (error.code, error.hint) == ("not_found", "check the path")
    with pytest.raises(PermissionError):
        box.write_file("/etc/new", "")
    with pytest.raises(sandboxctl.EngineError, match="hint: "):
        Sandbox(image="sandboxctl-local/missing", pull="never")
    with pytest.raises(sandboxctl.StartError):
        Sandbox(**OFFLINE, init=["false"])
    with pytest.raises(sandboxctl.SandboxError):
        Sandbox.attach("no-such-sandbox")


@pytest.mark.parametrize(
    ("spec", "kind", "told"),
    [
        ({"imgae": "x"}, TypeError, "unexpected keyword argument 'imgae'"),
        ({"packages": "git"}, TypeError, "packages: expected a list"),
        ({"mounts": [3]}, TypeError, "mounts: expected a sandboxctl.Mount"),
        ({"mounts": [Mount(".", mode="overlay")]}, UsageError, "cow, rw, ro, copy"),
        ({"mounts": [Mount("a\0b")]}, UsageError, "NUL"),
        ({"env": {"A": 1}}, TypeError, "env: expected a string"),
        ({"env": ["A=1"]}, TypeError, "env: expected a dict"),
        ({"sudo": "no"}, TypeError, "sudo: expected True or False"),
        ({"pids": -1}, TypeError, "pids: expected a number that fits"),
        ({"memory": "much"}, UsageError, "much"),
        ({"ttl": float("nan")}, UsageError, "ttl is not between"),
        ({"file": "missing.yaml"}, sandboxctl.Error, "missing.yaml"),
    ],
)
def test_a_bad_argument_is_named(spec, kind, told):
    with pytest.raises(kind, match=told):
        Sandbox(**OFFLINE | spec)


def test_keywords_win_over_a_file(tmp_path):
    (tmp_path / "vars").write_text("B=vars\nC=vars\n")
    (tmp_path / "s.yaml").write_text("build: .\nenv: {A: file, B: file}\nmounts: ['.:rw']\nttl: 1h\n")
    with Sandbox(file=tmp_path / "s.yaml", env_files=[tmp_path / "vars"], env={"C": "given"}, **OFFLINE) as box:
        assert box.shell("echo $A $B $C").stdout == "file vars given\n"
        assert not box.shell("echo >s.yaml || echo >vars").ok
        info = box.info()
        assert (info.image, info.mounts, info.distribution.id) == (DEBIAN, [Mount(tmp_path, mode="rw")], "debian")
        assert info.token not in repr(info)


def test_the_workspace(repository, caplog):
    with Sandbox(**OFFLINE | {"image": DEVCONTAINER}, mounts=[Mount(repository)]) as box:
        assert not box.diff()
        box.shell("echo new >NOTES.md; git commit -qam second; touch extra")
        assert "-old\n+new\n" in str(box.diff())
        with pytest.raises(UsageError, match="unapplied"):
            box.stop()
        (twin,) = box.fork()
        assert twin.read_file("NOTES.md") == "new\n"
        twin.stop(force=True)
        assert [change.kind for change in box.apply(paths=["NOTES.md"]).changes] == ["modified"]
        assert box.fetch()[0].repository == repository
        assert box.save_work().patch.read_bytes() == box.diff().patch
    assert "1 unapplied change" in caplog.text
    assert [change.path for change in Manager().diff(box.name).changes] == ["extra"]
    Manager().stop(box.name, force=True)
    assert run("git", "status", "--short", cwd=repository) == " M NOTES.md\n"


def test_a_server_is_waited_for_and_reached(box):
    server = box.spawn(["python3", "-m", "http.server", "8000"])
    box.wait_for_port(8000, process=server)
    box.wait_for_http(8000)
    box.wait_for_file("/etc")
    with box.forward(8000) as web, socket.create_connection(("127.0.0.1", web.port.local)) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.0 200"
    with pytest.raises(TimeoutError, match="GET / HTTP"):
        box.wait_for_command("false", timeout=0)
    assert server.wait(0) is None
    server.signal(signal.SIGTERM)
    assert server.wait().exit_code == 143
    assert box.process(server.id).read(stream="stderr").finished
    assert box.processes() == [server.info()]


def test_a_tool(box):
    file = sandboxctl.ToolFile(b"#!/bin/sh\necho hi\n", "/usr/local/bin/hi", 5)
    box.install_tool(sandboxctl.Tool("hi", usage="run hi", files=[file]))
    assert (box.shell("hi").stdout, box.info().tools[0].usage) == ("hi\n", "run hi")
    box.uninstall_tool("hi")
    assert sandboxctl.load_tool("git") in sandboxctl.builtin_tools()


def test_a_sandbox_goes_with_its_object_unless_it_is_detached():
    name = Sandbox(**OFFLINE).name
    assert not exists(name)
    events = []
    manager = Manager(on_event=lambda level, message: events.append(level))
    with Sandbox(manager=manager, **OFFLINE) as box:
        box.detach()
    assert "debug" in events
    with Sandbox.attach(box.name) as again:
        assert again.shell("true").ok
    assert box.name in [one.name for one in manager.list()]
    assert manager.inspect(box.name).state == "running"
    assert manager.gc() == []
    manager.stop(box.name)
    assert not exists(box.name)


def test_the_exit_of_a_program_removes_its_sandbox_and_that_of_its_child_does_not():
    script = f"""
import os, sys, threading, sandboxctl
box = sandboxctl.Sandbox(**{OFFLINE})
if os.fork() == 0: sys.exit()
os.wait()
assert box.shell("true").ok
def busy():
    while True: sandboxctl.Terminal().size()
threading.Thread(target=busy, daemon=True).start()
print(box.name, end="")"""
    assert not exists(run(sys.executable, "-c", script))


def test_the_gil_is_released_and_another_thread_can_cancel(box):
    scope, running = CancelScope(), threading.Event()

    def work():
        with scope:
            return box.shell("echo; sleep 300", on_output=lambda *_: running.set())

    with ThreadPoolExecutor() as pool:
        result = pool.submit(work)
        assert running.wait(30)
        scope.cancel()
        assert result.result().outcome == "cancelled"
    with scope, pytest.raises(sandboxctl.Cancelled):
        box.wait_for_port(1)
    assert box.shell("true").ok


def test_ctrl_c_stops_the_command_and_the_sandbox_goes_on(box):
    script = f"""
import signal
import sandboxctl
signal.signal(signal.SIGINT, signal.default_int_handler)  # a run in the background inherits it ignored
box = sandboxctl.Sandbox.attach("{box.name}")
try:
    box.shell("sleep 302", session="child")
except KeyboardInterrupt:
    print(box.exec(["pgrep", "-cxf", "sleep 302"]).stdout, end="")"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        box.wait_for_command("pgrep -xf 'sleep 302'")
        os.kill(child.pid, signal.SIGINT)
        assert child.communicate(timeout=30)[0] == "0\n"
