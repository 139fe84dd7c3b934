"""Debian 13's engines. docs/reference/engines.md says what each one passes."""

import json
from collections.abc import Iterator

import pytest
from lab import Lab
from nested_engine import NestedEngine

ENGINES = ["docker-containerd", "docker-rootless", "podman", "podman-rootless", "gvisor"]
SUITES = ["conformance_test", "workspace_test", "mount_test", "lost_work_test"]
# A rootless engine's caller is not root. Rootless Docker refuses an `rw` mount. It also shows a folder as root's, so
# the agent cannot enter the private one that the test of `ro` mounts. Under gVisor both modes are refused.
BIND_MOUNTS = '~"* rw*"~"each mode works*"~"the agent cannot change the files*"~"an ro mount*"'
LEFT_OUT = {
    "podman-rootless": "~[root]",
    "docker-rootless": f"~[root]{BIND_MOUNTS}",
    "gvisor": f'{BIND_MOUNTS}~"an ordinary user*"~"*setuid-root file on the host"',
}
# The server tells a command's processes apart by a resource limit, which gVisor does not let it set.
NEEDS_PROCESS_TAGS = "a timeout spares what an earlier job starts meanwhile"


@pytest.fixture
def engine(lab: Lab, request: pytest.FixtureRequest) -> Iterator[NestedEngine]:
    made = NestedEngine(lab, request.param)
    yield made
    made.remove()


def leave_out_process_tags(engine: NestedEngine) -> None:
    for file in (engine.lab.scratch / "shared/cases").glob("shell*.json"):
        file.write_text(json.dumps([one for one in json.loads(file.read_text()) if one["name"] != NEEDS_PROCESS_TAGS]))


@pytest.mark.parametrize("engine", ENGINES, indirect=True)
def test_the_conformance_and_workspace_suites_pass(engine: NestedEngine) -> None:
    engine.start("bare", "debian", "devcontainer", "tiny", "busybox", "musl", "distroless")
    if engine.kind == "gvisor":
        leave_out_process_tags(engine)
    tests = ",".join(f"[#{suite}]{LEFT_OUT.get(engine.kind, '')}" for suite in SUITES)
    assert "All tests passed" in engine.run("/shared/sandboxctl_tests", "--filenames-as-tags", tests)


@pytest.mark.parametrize("engine", ["docker-containerd", "podman", "podman-rootless"], indirect=True)
def test_checkpoints_work(engine: NestedEngine) -> None:
    engine.start("bare", "debian", "devcontainer")
    # The engine has no network for ports.
    tests = f'[#checkpoint_test]~[local]~"*the ports*"{LEFT_OUT.get(engine.kind, "")}'
    assert "All tests passed" in engine.run("/shared/sandboxctl_tests", "--filenames-as-tags", tests)


@pytest.mark.parametrize("engine", ["docker-containerd", "podman"], indirect=True)
def test_a_heredoc_is_built_and_a_link_is_built_or_refused_by_its_line(engine: NestedEngine) -> None:
    engine.start("tiny")
    project = engine.lab.scratch / "shared/project"
    project.mkdir()
    (project / "compose.yaml").write_text("services: {app: {build: .}}")
    dockerfile = "FROM sandboxctl-local/tiny\nCOPY <<END /word\nwritten\nEND\n"
    line = "/shared/sandboxctl run -q --compose /shared/project --pull never --network none -c 'cat /word' 2>&1 || :"
    (project / "Dockerfile").write_text(dockerfile)
    assert engine.run("sh", "-c", line) == "written\n"
    (project / "Dockerfile").write_text(dockerfile + "COPY --link compose.yaml /word\n")
    told = "Dockerfile:5: COPY --link needs Buildah" if engine.kind == "podman" else "services:"
    assert told in engine.run("sh", "-c", line)


@pytest.mark.parametrize("engine", ["docker-containerd"], indirect=True)
def test_a_sandbox_forks_after_its_tag_was_rebuilt(engine: NestedEngine) -> None:
    def build(word: str) -> None:
        dockerfile = f"FROM sandboxctl-local/tiny\\nRUN echo {word} >/word"
        engine.run("sh", "-ec", f"printf '{dockerfile}' | docker buildx build --network none --load --tag app -")

    def cli(*arguments: str) -> str:
        return engine.run("/shared/sandboxctl", *arguments)

    engine.start("tiny")
    build("first")
    cli("start", "--name", "box", "--image", "app", "--pull", "never", "--network", "none")
    build("second")
    (fork,) = cli("fork", "box").split()
    assert cli("shell", fork, "-c", "cat /word") == "first\n"
    cli("snapshot", "box", "kept")
    assert engine.run("docker", "run", "--rm", "--network", "none", "kept", "cat", "/word") == "first\n"
    for name in (fork, "box"):
        cli("stop", name)
    assert engine.run("docker", "images", "--quiet", "sandboxctl-in-use") == ""


@pytest.mark.parametrize("engine", ["gvisor"], indirect=True)
def test_under_gvisor_a_snapshot_is_whole_or_refused(engine: NestedEngine) -> None:
    def cli(line: str) -> str:
        return engine.run("sh", "-c", f"/shared/sandboxctl {line} 2>&1; echo status $?")

    engine.start("tiny")
    flags = "--image sandboxctl-local/tiny --pull never"
    assert "cannot be kept from private addresses" in cli(f"start {flags}")
    assert "--overlay2=none" in cli(f"prepare {flags}")
    cli(f"start {flags} --name hidden --network none")
    assert "--overlay2=none" in cli("snapshot hidden kept")
    assert "--overlay2=none" in cli("fork hidden")

    cli(f"start {flags} --name shown --network none --runtime runsc-no-overlay")
    cli("shell shown -c 'echo work >/home/agent/file'")
    assert cli("snapshot shown kept").endswith("status 0\n")
    assert engine.run("docker", "run", "--rm", "--network", "none", "kept", "cat", "/home/agent/file") == "work\n"


@pytest.mark.parametrize("engine", ["gvisor"], indirect=True)
def test_the_local_engine_passes_the_conformance_suite_under_gvisor(engine: NestedEngine) -> None:
    def run(line: str) -> str:
        return engine.run("env", "SANDBOXCTL_ENGINE=local:///var/lib/engine/store", "sh", "-c", line)

    engine.start("debian", "distroless")
    leave_out_process_tags(engine)
    start = "/shared/sandboxctl start --runtime runsc --image sandboxctl-local/debian --pull never --network none"
    run(f"{start} --name box; /shared/sandboxctl shell box -c 'echo work >/home/agent/file'")
    assert "gVisor" in run("/shared/sandboxctl exec box --user root -- dmesg")
    assert run("/shared/sandboxctl shell $(/shared/sandboxctl fork box) -c 'cat /home/agent/file'") == "work\n"
    tests = "SANDBOXCTL_RUNTIME=runsc /shared/sandboxctl_tests --filenames-as-tags '[#conformance_test]'"
    assert "All tests passed" in run(tests)
