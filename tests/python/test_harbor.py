import json

import pytest
from support import run


@pytest.fixture
def task(examples):
    folder = examples / "harbor_task"
    with (folder / "environment/Dockerfile").open("a") as dockerfile:
        dockerfile.write(f"LABEL test={folder}\n")
    yield folder
    for image in run("docker", "images", "--quiet", "--filter", f"label=test={folder}").split():
        run("docker", "rmi", image)


def trial_of(task):
    environment = "sandboxctl.adapters.harbor:SandboxctlEnvironment"
    run("harbor", "run", "--path", task, "--agent", "oracle", "--env", environment, cwd=task.parent)
    (result,) = task.parent.glob("jobs/*/*/result.json")
    trial = json.loads(result.read_text())
    assert trial["exception_info"] is None, trial["exception_info"]["exception_traceback"]
    return trial["verifier_result"]["rewards"]["reward"], (result.parent / "agent/oracle.txt").read_text()


def test_the_oracle_scores_one(task):
    with (task / "solution/solve.sh").open("a") as solution:
        solution.write("echo ${VIMINIT-none} $(id -u) $HOME $(ls /sys/class/net)\n")
    assert trial_of(task) == (1.0, "none 0 /root lo\n")


def test_a_wrong_solution_scores_zero_and_runs_as_the_images_user(task):
    with (task / "environment/Dockerfile").open("a") as dockerfile:
        dockerfile.write("USER daemon\n")
    (task / "solution/solve.sh").write_text("#!/bin/bash\nid -un\n")
    assert trial_of(task) == (0, "daemon\n")
