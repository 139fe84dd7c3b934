"""A newer engine that runs inside a container of the machine's, where the tests then run beside it."""

import shlex
import shutil
import subprocess
from pathlib import Path

from lab import Lab, wait_until

GUEST = "4242"
OPTIONS = shlex.split(
    "--detach --init --network none --cgroupns private --cap-add SYS_ADMIN --cap-add NET_ADMIN --cap-add SYS_PTRACE"
    " --security-opt seccomp=unconfined --security-opt apparmor=unconfined --tmpfs /run:exec"
    " --volume /var/lib/engine --volume /tmp --env SHELL_CASES=/shared/cases"
)


class NestedEngine:
    def __init__(self, lab: Lab, kind: str) -> None:
        self.lab, self.kind = lab, kind
        self.is_rootless = kind.endswith("rootless")

    def start(self, *images: str) -> None:
        shared = self.lab.scratch / "shared"
        self.lab.copy_programs(shared)
        for name in ("start_engine.sh", "allow_containers.sh"):
            shutil.copy(Path(__file__).with_name(name), shared)
        command = ("sandboxctl-local/engines", "/shared/start_engine.sh", self.kind)
        self.lab.run("docker", "run", "--name", self.lab.name, *OPTIONS, "--volume", f"{shared}:/shared", *command)
        wait_until(self.answers)
        # The tests also call as other users, who get the group of the socket.
        self.run("chmod", "g+rw", "/run/engine/socket")
        load = 'docker save "$@" | docker exec --interactive "$0" docker load'
        self.lab.run(
            "bash", "-eo", "pipefail", "-c", load, self.lab.name, *(f"sandboxctl-local/{one}" for one in images)
        )

    def answers(self) -> bool:
        if self.lab.run("docker", "inspect", "--format", "{{.State.Running}}", self.lab.name) != "true\n":
            raise AssertionError(self.lab.run("sh", "-c", 'docker logs "$0" 2>&1', self.lab.name))
        return subprocess.run(["docker", "exec", self.lab.name, "docker", "info"], capture_output=True).returncode == 0

    def run(self, *argv: str) -> str:
        """Runs a program beside the engine, as the user whose engine it is."""
        return self.lab.run(
            "docker", "exec", "--user", GUEST if self.is_rootless else "0", self.lab.name, *argv, timeout=1200
        )

    def remove(self) -> None:
        self.lab.run("docker", "rm", "--force", "--volumes", self.lab.name)
