"""The owner gets SIGKILL at points that are spread over its system calls, from the end of the agent's work on."""

import json
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from lab import FLAGS, PROGRAM, Lab, wait_until

WORK = (
    "echo more >>edited && git commit -qam second && echo again >>edited && rm removed && mkdir new && mv moved new/"
    " && for n in $(seq 20); do echo $n >new/$n; done"
)
BEFORE = {"edited": "edited\n", "removed": "removed\n", "moved": "moved\n"}
AFTER = {"edited": "edited\nmore\nagain\n", "new/moved": "moved\n"} | {f"new/{n}": f"{n}\n" for n in range(1, 21)}
# A kill at one of these is the same as at the next call, and their number varies most.
IDLE_CALLS = re.compile(r"brk|clock_.*|futex|get.*id|m(advise|map|protect|unmap)|p?poll|restart_syscall|rt_sig.*")


@dataclass(frozen=True)
class Owner:
    verb: str
    calls: list[str]
    """The system calls of an undisturbed run's main thread, after the work."""


@contextmanager
def owner_with_work(lab: Lab, verb: str) -> Iterator[subprocess.Popen[str]]:
    """Gives an owner whose agent has done its work, and which goes on when its stdin closes."""
    argv = [str(PROGRAM), verb, "--apply", "--mount", ".", "--name", lab.name, *FLAGS]
    if verb == "run":
        argv += ["-c", f"{WORK} && echo done && cat"]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, cwd=lab.repository, env=lab.env, stdin=pipe, stdout=pipe, text=True) as owner:
        assert owner.stdin
        assert owner.stdout
        if verb == "mcp":
            call = {"name": "shell", "arguments": {"command": f"{WORK} && echo done"}}
            print(json.dumps({"id": 1, "method": "tools/call", "params": call}), file=owner.stdin, flush=True)
        assert "done" in owner.stdout.readline()
        yield owner


def finish_under_strace(lab: Lab, verb: str, *options: str) -> int:
    """Gives the owner's status. The trace is in the scratch folder."""
    with owner_with_work(lab, verb) as owner:
        argv = ["strace", "-o", str(lab.scratch / "trace"), "-p", str(owner.pid), *options]
        with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as tracer:
            assert tracer.stderr
            assert "attached" in tracer.stderr.readline()
            owner.communicate(timeout=300)
            tracer.communicate(timeout=300)
    return owner.returncode


def assert_work_is_whole(lab: Lab) -> None:
    assert lab.files() == AFTER
    assert lab.commits() == {"first", "second"}
    lab.run("git", "fsck", "--no-dangling")
    lab.assert_nothing_is_left()


@pytest.fixture(scope="module", params=["run", "mcp"])
def owner(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Owner:
    lab = Lab(tmp_path_factory.mktemp("undisturbed"))
    try:
        assert finish_under_strace(lab, request.param) == 0
        assert_work_is_whole(lab)
    finally:
        lab.clean_up()
    calls = re.findall(r"^(\w+)\(", (lab.scratch / "trace").read_text(), re.MULTILINE)
    return Owner(request.param, [call for call in calls if not IDLE_CALLS.fullmatch(call)])


def kill_at(lab: Lab, owner: Owner, point: int) -> bool:
    """Gives false if this run made fewer calls of that kind, and so got through."""
    call = owner.calls[point]
    use = owner.calls[: point + 1].count(call)
    status = finish_under_strace(lab, owner.verb, "-e", f"inject={call}:signal=KILL:when={use}")
    assert status in (0, -signal.SIGKILL)
    # Whatever the kill interrupted, no file of the user's is there in part.
    for path, text in lab.files().items():
        assert text in (BEFORE.get(path), AFTER.get(path)) or ".sandboxctl-" in path, path
    # The owner's git may outlive it, and hold a lock of the repository's for a moment.
    wait_until(lambda: not list(lab.repository.glob(".git/**/*.lock")))
    lab.take_saved_work()
    assert_work_is_whole(lab)
    return status != 0


def test_the_work_is_whole_after_a_kill(lab: Lab, owner: Owner, share: float) -> None:
    point = int(share * len(owner.calls))
    for attempt in range(10):
        again = Lab(lab.scratch / str(attempt))
        try:
            if kill_at(again, owner, max(point - attempt**2, 0)):
                return
        finally:
            again.clean_up()
    pytest.fail(f"no run came to {owner.calls[point]} at point {point}, or to a point shortly before it")
