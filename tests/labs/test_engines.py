"""Debian 13's engines. docs/reference/engines.md says what each one passes."""

from collections.abc import Iterator

import pytest
from lab import Lab
from nested_engine import NestedEngine

ENGINES = ["docker-containerd", "docker-rootless", "podman", "podman-rootless"]
SUITES = ["conformance_test", "workspace_test", "mount_test", "lost_work_test"]
# A rootless engine's caller is not root, and rootless Docker refuses an `rw` mount. It also shows a folder as root's,
# so the agent cannot enter the private one that the test of `ro` mounts.
LEFT_OUT = {
    "podman-rootless": "~[root]",
    "docker-rootless": '~[root]~"* rw*"~"each mode works*"~"the agent cannot change the files*"~"an ro mount*"',
}


@pytest.fixture
def engine(lab: Lab, request: pytest.FixtureRequest) -> Iterator[NestedEngine]:
    made = NestedEngine(lab, request.param)
    yield made
    made.remove()


@pytest.mark.parametrize("engine", ENGINES, indirect=True)
def test_the_conformance_and_workspace_suites_pass(engine: NestedEngine) -> None:
    engine.start("bare", "debian", "devcontainer", "tiny", "busybox", "musl", "distroless")
    tests = ",".join(f"[#{suite}]{LEFT_OUT.get(engine.kind, '')}" for suite in SUITES)
    assert "All tests passed" in engine.run("/shared/sandboxctl_tests", "--filenames-as-tags", tests)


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
