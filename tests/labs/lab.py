"""A repository, a state folder and the command line, for one test."""

import json
import os
import re
import secrets
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

BUILD = Path(__file__).parents[2] / "build"
PROGRAM = BUILD / "sandboxctl"
# Made by scripts/checks/labs.sh.
FIRST_RELEASE = BUILD / "tools/released-391a41e/sandboxctl"
FLAGS = ["--image", "sandboxctl-local/devcontainer", "--pull", "never", "--network", "none"]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


class Lab:
    def __init__(self, scratch: Path) -> None:
        self.name = f"lab-{secrets.token_hex(4)}"
        self.scratch = scratch
        self.state = scratch / "state"
        self.repository = scratch / "repository"
        self.repository.mkdir(parents=True)
        (scratch / "home").mkdir()
        (scratch / "home/.gitconfig").write_text("[user]\nname = User\nemail = user@example.invalid\n")
        self.env = {name: os.environ[name] for name in ("PATH", "DOCKER_HOST") if name in os.environ}
        self.env |= {"HOME": str(scratch / "home"), "SANDBOXCTL_STATE_DIR": str(self.state)}
        self.run("sh", "-ec", "for f in edited removed moved; do echo $f >$f; done; git init -qb main; git add .")
        self.run("git", "commit", "-qm", "first")

    def run(self, *argv: str | Path, timeout: int = 600) -> str:
        """Runs a program in the repository, and gives its stdout. It must succeed."""
        finished = subprocess.run(
            argv,
            cwd=self.repository,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert finished.returncode == 0, f"{argv}\n{finished.stdout}{finished.stderr}"
        return finished.stdout

    def cli(self, *arguments: str | Path) -> str:
        return self.run(PROGRAM, *arguments)

    def copy_programs(self, folder: Path) -> None:
        """Gives another system the programs and the tests, and in `lib` the libraries that they were built for."""
        shutil.copytree(BUILD.parent / "tests/cases", folder / "cases")
        for name in ("sandboxctl", "sandboxctl-service", "sandboxctl_tests"):
            shutil.copy(BUILD / name, folder)
        (folder / "lib").mkdir()
        libgit2 = re.findall(r"libgit2\.so\.\S+ .* => (\S+)", self.run("/sbin/ldconfig", "--print-cache"))[0]
        for file in (libgit2, *re.findall(r"=> (\S+)", self.run("ldd", libgit2, BUILD / "sandboxctl-service"))):
            shutil.copy(file, folder / "lib")

    def listed_state(self) -> str | None:
        """Gives what `ls` says of this test's sandbox."""
        sandboxes = json.loads(self.cli("ls", "--json"))["sandboxes"]
        return next((one["state"] for one in sandboxes if one["name"] == self.name), None)

    def files(self) -> dict[str, str]:
        paths = (file.relative_to(self.repository) for file in self.repository.rglob("*") if not file.is_dir())
        return {str(path): (self.repository / path).read_text() for path in paths if path.parts[0] != ".git"}

    def commits(self) -> set[str]:
        """Gives the subjects of the commits that any ref reaches."""
        return set(self.run("git", "log", "--all", "--format=%s").splitlines())

    def take_saved_work(self) -> bool:
        """Does what the user of a killed owner would, and gives whether anything was listed. Nothing is forced."""
        wait_until(lambda: self.listed_state() in (None, "saved"))
        was_listed = self.listed_state() is not None
        for verb in ("fetch", "apply", "stop"):
            if self.listed_state() is not None:
                self.cli(verb, self.name)
        return was_listed

    def assert_nothing_is_left(self) -> None:
        self.cli("gc")
        assert self.listed_state() is None
        assert not list(self.state.glob("*/record.json"))
        assert not self.run("docker", "ps", "--all", "--quiet", "--filter", f"name=^/?sandboxctl-{self.name}$")

    def clean_up(self) -> None:
        if not self.state.exists():
            return
        self.cli("pool", "drain")
        if self.listed_state() is not None:
            self.cli("stop", "--force", self.name)
        self.cli("gc", "--saved")
