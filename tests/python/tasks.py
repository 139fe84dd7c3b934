"""Harbor tasks and candidates for the tests."""

import json
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

from support import DEVCONTAINER, TOOLS, run

from sandboxctl import Sandbox

PASS = "echo 1 >/logs/verifier/reward.txt"
IMAGE = f'[environment]\ndocker_image = "{DEVCONTAINER}"\nworkdir = "/tmp"\n'
OFFLINE_IMAGE = IMAGE + 'network_mode = "no-network"\n'
ASK = """
import json, os, urllib.error, urllib.request

def ask():
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/embeddings", b"{}", headers)
    return get(request)

def get(request):
    try:
        return urllib.request.urlopen(request).status
    except urllib.error.HTTPError as error:
        return error.code
"""


def passes_if(condition):
    return f"{condition}; echo $(($? == 0)) >/logs/verifier/reward.txt"


def write_files(folder: Path, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(("#!/bin/bash\n" if name.endswith(".sh") else "") + dedent(text) + "\n")
    return folder


def write_task(folder: Path, toml=OFFLINE_IMAGE, *, solve="true", test=PASS, instruction="Do it.", files=None):
    (folder / "environment").mkdir(parents=True)
    usual = {"task.toml": toml, "instruction.md": instruction, "solution/solve.sh": solve, "tests/test.sh": test}
    return write_files(folder, usual | (files or {}))


def write_candidate(folder: Path):
    """One that does as it is told: each task's instruction is Python."""
    return write_files(folder, {"main.py": "import sys\nexec(open(sys.argv[2]).read())"})


@contextmanager
def image_with_pip():
    image = f"sandboxctl-test-pip-{secrets.token_hex(4)}"
    with Sandbox(image=DEVCONTAINER, root=True, network="none") as box:
        box.exec(["mkdir", "-p", "/usr/lib/python3/dist-packages"])
        box.copy_in(TOOLS / "python-clients/pip", "/usr/lib/python3/dist-packages")
        box.snapshot(image)
    try:
        yield image
    finally:
        run("docker", "rmi", image)


def eval_run(*arguments, status=0, **options):
    return json.loads(
        run("sandboxctl", "eval", "run", "--pull", "never", "--json", *arguments, status=status, **options)
    )


def by_task(trials):
    return {trial["task"]: (trial["rewards"], trial["error"] and trial["error"]["type"]) for trial in trials}


def containers(label):
    return run("docker", "ps", "--all", "--quiet", "--filter", f"label={label}").split()


def remove_built_images(label):
    # A build that fails under Compose leaves the container of its last step.
    for container in containers(label):
        run("docker", "rm", container)
    for image in run("docker", "images", "--quiet", "--filter", f"label={label}").split():
        subprocess.run(["docker", "rmi", "--force", image], capture_output=True)
