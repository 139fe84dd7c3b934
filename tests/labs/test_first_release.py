"""What the program of commit 391a41e has stored still opens with today's."""

import json

import pytest
from lab import FIRST_RELEASE, FLAGS, PROGRAM, Lab, wait_until

WORK = "echo more >>edited && git commit -qam second && rm removed && mkdir new && mv moved new/ && echo new >added"
AFTER = {"edited": "edited\nmore\n", "new/moved": "moved\n", "added": "new\n"}
MOUNTS = {"cow": ".", "copy": ".:copy", "file": "edited:/workspace/edited:copy"}


def test_a_saved_patch_and_bundle_outlast_a_run_and_gc(lab: Lab) -> None:
    lab.run(FIRST_RELEASE, "run", "--mount", ".", *FLAGS, "-c", WORK)
    lab.cli("run", "--mount", ".", "--name", lab.name, *FLAGS, "-c", "touch other")
    lab.cli("stop", "--force", lab.name)
    lab.cli("gc")

    (patch,) = lab.state.glob("saved/*.patch")
    (bundle,) = lab.state.glob("saved/*.bundle")
    lab.run("git", "apply", patch)
    lab.run("git", "fetch", bundle, "refs/heads/*:refs/sandboxctl/old/*")
    assert lab.files() == AFTER
    assert lab.commits() == {"first", "second"}


def start_detached(lab: Lab, kind: str, has_keeper: bool) -> None:
    spec = ["--mount", MOUNTS[kind], *FLAGS]
    if has_keeper:
        lab.run(FIRST_RELEASE, "pool", "fill", "-n", "1", *spec)
    lab.run(FIRST_RELEASE, "start", "--name", lab.name, *spec)
    if has_keeper:
        lab.run(FIRST_RELEASE, "pool", "drain")
    assert bool(lab.run("docker", "ps", "-aq", "--filter", f"label=sandboxctl.keeps={lab.name}")) == has_keeper
    lab.run(FIRST_RELEASE, "shell", lab.name, "-c", "echo more >>edited" if kind == "file" else WORK)


def end(lab: Lab, ending: str, has_keeper: bool) -> None:
    container = f"sandboxctl-{lab.name}"
    if ending == "running":
        return
    lab.run("docker", *(["kill"] if ending == "killed" else ["rm", "--force"]), container)
    # The engine itself removes a container that came from a pool.
    scope = ["--all"] if has_keeper else []
    wait_until(lambda: not lab.run("docker", "ps", "-q", *scope, "--filter", f"name=^/?{container}$"))
    lab.cli("gc")


CASES = [
    (kind, ending, has_keeper)
    for kind in MOUNTS
    for ending in ("running", "killed", "removed")
    for has_keeper in (False, True)
    # That release kept a single file in the container's own layer, which goes with the container.
    if not (kind == "file" and (ending == "removed" or (ending == "killed" and has_keeper)))
    # It kept a copy on a volume with no name or label, which only the container or its keeper can identify.
    and (kind, ending, has_keeper) != ("copy", "removed", False)
]


@pytest.mark.parametrize(("kind", "ending", "has_keeper"), CASES)
def test_a_detached_sandbox_diffs_applies_fetches_and_stops(lab: Lab, kind: str, ending: str, has_keeper: bool) -> None:
    expected = lab.files() | {"edited": AFTER["edited"]} if kind == "file" else AFTER
    start_detached(lab, kind, has_keeper)
    end(lab, ending, has_keeper)

    assert "+more\n" in lab.cli("diff", lab.name)
    if kind != "file":
        lab.cli("fetch", lab.name)
        assert lab.commits() == {"first", "second"}
    lab.cli("apply", lab.name)
    assert lab.files() == expected
    # A saved sandbox goes by itself with the last of its work.
    if ending == "running" or lab.listed_state() is not None:
        lab.cli("stop", lab.name)
    lab.assert_nothing_is_left()
    assert not lab.run("docker", "ps", "-aq", "--filter", f"label=sandboxctl.keeps={lab.name}")


@pytest.mark.parametrize("kind", ["cow", "copy"])
def test_a_detached_sandbox_forks_and_says_that_it_has_no_checkpoints(lab: Lab, kind: str) -> None:
    start_detached(lab, kind, has_keeper=False)
    assert "go on in a fork" in lab.run("sh", "-c", '! "$0" checkpoint "$1" 2>&1', PROGRAM, lab.name)

    fork = lab.cli("fork", lab.name).strip()
    lab.cli("stop", "--force", lab.name)
    lab.cli("checkpoint", fork)
    lab.cli("shell", fork, "-c", "rm -r new .git")
    lab.cli("rollback", fork)
    lab.cli("fetch", fork)
    assert lab.commits() == {"first", "second"}
    lab.cli("apply", fork)
    assert lab.files() == AFTER
    lab.cli("stop", fork)
    lab.assert_nothing_is_left()


def test_a_job_is_read_and_gets_more_attempts(lab: Lab) -> None:
    task = lab.scratch / "task"
    for name, text in {
        "task.toml": '[environment]\ndocker_image = "sandboxctl-local/devcontainer"\nnetwork_mode = "no-network"',
        "instruction.md": "",
        "environment/given": "",
        "tests/test.sh": "#!/bin/sh\necho 1 >/logs/verifier/reward.txt",
        "../candidate/main.py": "",
    }.items():
        (task / name).parent.mkdir(parents=True, exist_ok=True)
        (task / name).write_text(text)
    command = ("eval", "run", task, "--candidate", task / "../candidate", "--job-name", "old", "--json")
    (old,) = json.loads(lab.run(FIRST_RELEASE, *command))["trials"]
    (agent,) = json.loads(lab.cli("eval", "stats", "jobs/old", "--json"))["agents"]
    assert (agent["label"], agent["reward"]["mean"]) == ("candidate", 1)
    kept, added = json.loads(lab.cli(*command, "--attempts", "2"))["trials"]
    assert (kept | old, added["attempt"]) == (kept, 2)
