import os
import shutil
import subprocess
from pathlib import Path

from sandboxctl import Manager, Mount, Sandbox, SandboxSummary

DEBIAN = "sandboxctl-local/debian"
DEVCONTAINER = "sandboxctl-local/devcontainer"
OFFLINE = {"image": DEBIAN, "network": "none", "pull": "never"}
EXAMPLES = Path(__file__).parents[2] / "examples"
# Made by scripts/checks/python.sh.
TOOLS = Path(__file__).parents[2] / "build/tools"
ON_CLUSTER = os.environ.get("SANDBOXCTL_ENGINE", "").startswith("k8s:")
CLIENTS = {
    "packaged gh": "gh/usr/bin",
    "gh": "clients/bin/gh",
    "glab": "clients/bin/glab",
    "git-lfs": "clients/bin/git-lfs",
    "node and gh": "clients",
    "pip and models": "python-clients",
}


def run(*argv, status=0, **options):
    finished = subprocess.run(argv, capture_output=True, text=True, timeout=300, **options)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stdout


def copy_examples(folder):
    """With a local image in place of Docker Hub's."""
    shutil.copytree(EXAMPLES, folder)
    for file in filter(Path.is_file, folder.rglob("*")):
        text = file.read_bytes().replace(b"ubuntu:24.04", DEBIAN.encode())
        file.write_bytes(text.replace(b"python:3.12-slim", DEVCONTAINER.encode()))
    return folder


def exists(name):
    return bool(run("docker", "ps", "--all", "--quiet", "--filter", f"name=^sandboxctl-{name}$"))


def saved_in(folder: Path) -> list[SandboxSummary]:
    return [one for one in Manager().list() if one.state == "saved" and folder in one.folders]


def guarded(client=None, *, mounts=(), env=None, **spec):
    """A sandbox with one of CLIENTS. A pod has to be sent a copy, so it gets no more."""
    mode = "copy" if ON_CLUSTER else "ro"
    clients = [Mount(TOOLS / CLIENTS[client], f"/clients/{CLIENTS[client]}", mode)] if client else []
    paths = {"PATH": "/usr/bin:/bin:/clients/clients/bin", "PYTHONPATH": "/clients/python-clients"}
    # In a copy, bytecode would be work that outlasts the sandbox.
    env = {**paths, "PYTHONDONTWRITEBYTECODE": "1", **(env or {})}
    return Sandbox(image=DEVCONTAINER, pull="never", mounts=[*mounts, *clients], env=env, **spec)


def sh(box, line):
    result = box.shell(line, timeout=120)
    assert result.exit_code == 0, f"{line}\n{result.stdout}{result.stderr}"
    return result.stdout
