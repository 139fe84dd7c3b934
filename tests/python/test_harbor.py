import json

import pytest
from support import DEVCONTAINER, run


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


def test_a_compose_task_reaches_its_service_whose_files_are_collected(task):
    (task / "environment/docker-compose.yaml").write_text(f"""
        services:
          main: {{depends_on: {{store: {{condition: service_healthy}}}}, environment: [LOGS=$ENV_AGENT_LOGS_PATH]}}
          store:
            image: {DEVCONTAINER}
            command: sh -c "touch /shared/from-store; python3 -m http.server -d /etc 8000"
            volumes: ["$HOST_AGENT_LOGS_PATH:/shared"]
            healthcheck: {{test: curl -s localhost:8000, interval: 1s}}""")
    settings = task / "task.toml"
    settings.write_text('artifacts = [{source = "/etc/passwd", service = "store"}]\n' + settings.read_text())
    with (task / "solution/solve.sh").open("a") as solution:
        solution.write(
            "ls $LOGS/from*; exec 3<>/dev/tcp/store/8000; printf 'GET / HTTP/1.0\\n\\n' >&3; head -c 12 <&3\n"
        )
    assert trial_of(task) == (1.0, "/logs/agent/from-store\nHTTP/1.0 200")
    (collected,) = task.parent.glob("jobs/*/*/artifacts/**/passwd")
    assert "vscode" in collected.read_text()
