"""E2B's own SDK drives `sandboxctl serve`. This file runs with the newest SDK, and with an older one."""

import asyncio
import io
import random
import urllib.error
import urllib.request

import pytest
from e2b import (
    AsyncSandbox,
    CommandExitException,
    FileType,
    NotFoundException,
    PtySize,
    Sandbox,
    SandboxException,
    SandboxQuery,
    SandboxState,
    Template,
    TimeoutException,
)
from e2b_server import IMAGE, serving, until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ("--network", "none", "--sudo", "--allow-builds", "--allow-image", f"python:3={IMAGE}")
    with serving(tmp_path_factory.mktemp("server"), *flags) as running:
        yield running


@pytest.fixture(scope="module")
def box(server):
    return Sandbox.create(timeout=900, envs={"GREETING": "hello"}, metadata={"role": "shared & odd=+%"})


def out(box, line, **options):
    return box.commands.run(line, **options).stdout


def test_a_command_runs_as_user_with_the_sandboxs_variables_and_the_images_path(box):
    assert out(box, "echo $(whoami) $(id -gn) $HOME $PWD $GREETING") == "user user /home/user /home/user hello\n"
    assert "/usr/local/py-utils/bin" in out(box, "echo $PATH")
    assert (
        out(box, "echo $(whoami) $PWD $GREETING", user="root", cwd="/tmp", envs={"GREETING": "hi"}) == "root /tmp hi\n"
    )
    assert out(box, "sudo whoami") == "root\n"
    with pytest.raises(CommandExitException) as failure:
        out(box, "setsid sh -c 'echo out; echo err >&2; exit 7'")
    assert (failure.value.exit_code, failure.value.stdout, failure.value.stderr) == (7, "out\n", "err\n")
    with pytest.raises(SandboxException, match="does not exist"):
        out(box, "true", cwd="/missing")


def test_large_output_arrives_whole(box):
    assert out(box, "seq 1000000") == "".join(f"{number}\n" for number in range(1, 1000001))


def test_a_command_ends_at_its_timeout(box):
    with pytest.raises(TimeoutException):
        out(box, "sleep 987 | cat", timeout=0.5)
    until(lambda: not out(box, "pgrep -f '[s]leep 987' || true"))


def test_a_background_command_takes_input_and_outlives_its_stream(box):
    started = box.commands.run("read line; echo got $line as $$", background=True, stdin=True)
    started.disconnect()
    assert started.pid in [process.pid for process in box.commands.list()]
    again = box.commands.connect(started.pid)
    box.commands.send_stdin(started.pid, "this\n")
    assert again.wait().stdout == f"got this as {started.pid}\n"

    sleeper = box.commands.run("sleep 600", background=True)
    assert sleeper.kill()
    assert not sleeper.kill()
    assert out(box, f"kill -0 {sleeper.pid} 2>/dev/null || echo gone") == "gone\n"


def test_a_terminal_has_its_size(box):
    terminal = box.pty.create(PtySize(rows=24, cols=80))
    box.pty.resize(terminal.pid, PtySize(rows=31, cols=97))
    box.pty.send_stdin(terminal.pid, b"stty size; exit\n")
    pieces = []
    terminal.wait(on_pty=pieces.append)
    assert b"31 97" in b"".join(pieces)


def test_files_keep_their_bytes_and_names(box):
    chance = random.Random(1)
    names = ["odd/a b+c%41.txt", 'odd/quote"d', "odd/back\\slash", "odd/é;x=y", "odd/empty"]
    files = {name: chance.randbytes(300_000) + b"\r\n--" * 9 for name in names} | {"odd/empty": b""}
    written = box.files.write_files([{"path": name, "data": data} for name, data in files.items()])
    assert [one.path for one in written] == [f"/home/user/{name}" for name in names]
    assert {name: bytes(box.files.read(name, "bytes")) for name in names} == files
    assert {(one.owner, one.group, one.type) for one in box.files.list("odd")} == {("user", "user", FileType.FILE)}

    box.files.write("odd/empty", io.BytesIO(b"zipped" * 100_000), gzip=True, use_octet_stream=True)
    assert box.files.rename("odd/empty", "new/full").size == 600_000
    assert [box.files.make_dir("new/a/b"), box.files.make_dir("new/a/b")] == [True, False]
    assert [one.name for one in box.files.list("new", depth=2)] == ["a", "b", "full"]
    box.files.rename("new", "/dev/shm/new")
    assert box.files.rename("/dev/shm/new", "new").owner == "user"
    box.files.remove("new")
    with pytest.raises(NotFoundException):
        box.files.read("new/full")


def test_a_signed_url_serves_one_file_until_it_expires(box, server):
    def status_of(url, data=None):
        try:
            return urllib.request.urlopen(urllib.request.Request(url, data, {"Content-Type": "text/html"})).status
        except urllib.error.HTTPError as error:
            return error.code

    assert status_of(box.upload_url("signed.html"), b"<script>") == 200
    with urllib.request.urlopen(box.download_url("signed.html", use_signature_expiration=60)) as reply:
        assert (reply.read(), reply.headers["Content-Type"]) == (b"<script>", "application/octet-stream")
    assert status_of(box.download_url("signed.html", use_signature_expiration=-60)) == 401
    assert status_of(box.download_url("signed.html").replace("signed.html", ".profile")) == 401
    assert status_of(box.download_url("signed.html"), b"overwritten") == 401


def test_a_watcher_has_each_change_up_to_the_question(box):
    box.files.make_dir("watched")
    watcher = box.files.watch_dir("watched", recursive=True)
    out(box, "mkdir watched/sub; echo >watched/sub/file")
    seen = {(event.name, event.type.value) for event in watcher.get_new_events()}
    assert seen == {("sub", "create"), ("sub/file", "create"), ("sub/file", "write")}
    box.files.remove("watched/sub/file")
    assert [(event.name, event.type.value) for event in watcher.get_new_events()] == [("sub/file", "remove")]
    watcher.stop()


async def test_the_async_client_streams_events_and_runs_commands_at_once(box):
    same = await AsyncSandbox.connect(box.sandbox_id)
    events = asyncio.Queue()
    watcher = await same.files.watch_dir("/tmp", events.put_nowait)
    results = await asyncio.gather(*(same.commands.run(f"echo {number} | tee /tmp/seen") for number in range(20)))
    assert [int(result.stdout) for result in results] == list(range(20))
    assert (await events.get()).name == "seen"
    await watcher.stop()


def test_sandboxes_are_listed_by_metadata_and_measured(box):
    assert [one.sandbox_id for one in Sandbox.list(SandboxQuery({"role": "shared & odd=+%"})).next_items()] == [
        box.sandbox_id
    ]
    assert Sandbox.list(SandboxQuery({"role": "other"})).next_items() == []
    (sample,) = box.get_metrics()
    assert 0 < sample.mem_used < sample.mem_total


def test_a_pause_keeps_the_processes_and_a_time_limit_ends_them(server):
    box = Sandbox.create(timeout=600, lifecycle={"on_timeout": "pause"})
    sleeper = box.commands.run("sleep 600", background=True, timeout=0)
    box.set_timeout(0)
    until(lambda: box.get_info().state == SandboxState.PAUSED)
    assert not box.is_running()
    assert [process.pid for process in box.connect().commands.list()] == [sleeper.pid]
    assert [box.kill(), box.kill(), box.is_running()] == [True, False, False]

    box = Sandbox.create(timeout=1)
    until(lambda: not box.is_running())
    with pytest.raises(NotFoundException):
        box.get_info()


def test_a_snapshot_is_a_template_until_it_is_deleted(server):
    box = Sandbox.create("python:3")
    box.files.write("kept", "work")
    snapshot = box.create_snapshot().snapshot_id
    box.kill()
    second = Sandbox.create(snapshot)
    assert out(second, "cat kept; stat -c ' %U' kept; whoami") == "work user\nuser\n"
    assert [Sandbox.delete_snapshot(snapshot), Sandbox.delete_snapshot(snapshot)] == [True, False]
    assert second.files.read("kept") == "work"
    second.kill()
    until(lambda: not list(server.folder.glob("state/serve/templates/*")))


def test_a_template_is_built_from_a_dockerfile(server, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/greet").write_text("#!/bin/sh\necho $WORD from $PWD")
    (tmp_path / "bin/greet").chmod(0o755)
    dockerfile = """FROM python:3
        ARG rest=/srv
        ENV APP=/opt/app WORD=hi
        COPY bin ${APP}/bin
        ENV PATH=$APP/bin:$PATH
        WORKDIR $rest
        RUN greet >built"""
    template = Template(file_context_path=tmp_path).from_dockerfile(dockerfile)
    Template.build(template.set_start_cmd("echo started >/tmp/up", "test -s /tmp/up"), "app", cpu_count=1)
    box = Sandbox.create("app")
    assert out(box, "cat built /tmp/up; cd; greet; whoami") == "hi from /srv\nstarted\nhi from /home/user\nuser\n"
    box.kill()

    with pytest.raises(Exception, match="'RUN exit 3' has ended with status 3"):
        Template.build(Template().from_base_image().run_cmd("exit 3"), "app", cpu_count=1)
    with pytest.raises(Exception, match="--allow-image"):
        Template.build(Template().from_image("other:1"), "app", cpu_count=1)
    with pytest.raises(Exception, match="the operator's"):
        Template.build(Template().from_base_image(), "base", cpu_count=1)
    assert [Template.exists("app"), Template.exists("other")] == [True, False]
