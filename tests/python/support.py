import shutil
import subprocess
from pathlib import Path

DEBIAN = "sandboxctl-local/debian"
DEVCONTAINER = "sandboxctl-local/devcontainer"
OFFLINE = {"image": DEBIAN, "network": "none", "pull": "never"}
EXAMPLES = Path(__file__).parents[2] / "examples"


def run(*argv, status=0, **options):
    finished = subprocess.run(argv, capture_output=True, text=True, timeout=300, **options)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stdout


def copy_examples(folder):
    """With a local image in place of Docker Hub's."""
    shutil.copytree(EXAMPLES, folder)
    for file in filter(Path.is_file, folder.rglob("*")):
        file.write_bytes(file.read_bytes().replace(b"ubuntu:24.04", DEBIAN.encode()))
    return folder


def exists(name):
    return bool(run("docker", "ps", "--all", "--quiet", "--filter", f"name=^sandboxctl-{name}$"))
