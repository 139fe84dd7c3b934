"""The same tasks under real Harbor, with Docker Compose, and under `eval run`."""

import json

import pytest
from harbor.models.job.config import JobConfig
from harbor.models.job.result import JobResult
from harbor.models.trial.result import TrialResult
from support import DEBIAN, TOOLS, run
from tasks import PASS, eval_run, passes_if, remove_built_images, write_task

# Each step of a build reads the whole image.
TINY = "sandboxctl-local/tiny"
IMAGE = f'[environment]\ndocker_image = "{TINY}"\nworkdir = "/tmp"\n'
COMPOSE = f"""
    services:
      main:
        depends_on: {{web: {{condition: service_healthy}}}}
        volumes: ["notes:/notes"]
      web:
        build: {{context: ./web, args: {{WORD: built}}}}
        environment: ["GREETING=${{UNLISTED:-hello}}"]
        expose: [8000]
        volumes: ["notes:/srv"]
        depends_on: {{seed: {{condition: service_completed_successfully}}}}
        healthcheck: {{test: "wget -O- localhost:8000/seed", interval: 1s, retries: 60}}
        stop_grace_period: 0s
      seed:
        image: {TINY}
        command: sh -c 'echo "seeded $$((1 + 1))" >/srv/seed'
        volumes: ["notes:/srv"]
    volumes:
      notes:
"""
ONE_PORT = f"""
    services:
      a: &server
        image: {TINY}
        environment: [NAME=a]
        command: sh -c 'echo $$NAME >/tmp/name; exec httpd -f -p 8000 -h /tmp'
        healthcheck: {{test: "wget -O- localhost:8000/name", interval: 1s, retries: 60}}
        stop_grace_period: 0s
      b:
        <<: *server
        environment: [NAME=b]
"""
WEB = """
    ARG WORD
    RUN echo $WORD >/word
    CMD echo $GREETING $(cat /word) >/srv/greeting; exec httpd -f -p 8000 -h /srv
"""
STEPS = """
    [[steps]]
    name = "one"
    [[steps]]
    name = "two"
    min_reward = 0.75
    [[steps]]
    name = "never"
"""


def write_tasks(top):
    dockerfile = f"FROM {TINY}\nLABEL test={top}\nWORKDIR /app\n"
    write_task(
        top / "shared",
        '[agent]\nuser = 1000\n[verifier.env]\nWHO = "${UNLISTED:-1000}"\n[solution.env]\nMARK = "x"',
        solve="echo $(id -u) $MARK $PWD $(cat /tmp/entered) >/tmp/out; [ ! -e /tests ] || rm /tmp/out; exit 3",
        test=passes_if('grep -x "$WHO x /app yes" /tmp/out && [ ! -e /tests/notes.txt ] && [ $UID = 0 ]'),
        files={
            "environment/Dockerfile": dockerfile
            + 'ENTRYPOINT ["sh", "-c", "echo yes >/tmp/entered; exec \\"$@\\"", "sh"]',
            "tests/.harborignore": "*.txt",
            "tests/notes.txt": "private",
        },
    )
    write_task(
        top / "separate",
        'artifacts = ["/opt/answer", {source = "/opt/out", exclude = ["*.tmp"]}, "/missing"]\n'
        '[verifier]\nenvironment_mode = "separate"\n' + IMAGE.replace(TINY, DEBIAN),  # Harbor needs GNU tar
        solve=f"mkdir -p /opt/out; touch /opt/{{answer,stays,out/a,out/b.tmp}}; {PASS}",
        test='echo "{\\"files\\": $(ls -d /opt/answer /opt/stays /opt/out/* | wc -l), \\"half\\": 0.5}" '
        ">/logs/verifier/reward.json; echo 9 >/logs/verifier/reward.txt",
    )
    write_task(
        top / "own-verifier-image",
        "[verifier.environment]\n" + IMAGE,
        solve="touch /logs/artifacts/answer",
        test=passes_if("[ -e /logs/artifacts/answer -a $PWD = /app ]"),
        files={"tests/Dockerfile": dockerfile + "COPY test.sh /tests/"},
    )
    write_task(
        top / "steps",
        IMAGE + STEPS.replace("    ", ""),
        test=passes_if("[ -e first ]"),
        solve="touch first",
        files={
            **{f"steps/{name}/instruction.md": name for name in ("one", "two", "never")},
            "steps/two/workdir/setup.sh": "echo 0.5 >share",
            "steps/two/solution/solve.sh": "[ -e /tests/test.sh ] || cp share second",
            "steps/two/tests/test.sh": "cat second >/logs/verifier/reward.txt",
        },
    )
    write_task(
        top / "compose",
        'artifacts = [{source = "/tmp/hooked", service = "web"}]\n'
        '[[verifier.collect]]\nservice = "web"\ncommand = "cp /srv/answer /tmp/hooked"',
        solve="echo $(wget -qO- web:8000/greeting web:8000/seed) >/notes/answer",
        test=passes_if('[ "$(wget -qO- web:8000/answer)" = "hello built seeded 2" ]'),
        files={
            "environment/Dockerfile": dockerfile,
            "environment/docker-compose.yaml": COMPOSE,
            "environment/web/Dockerfile": dockerfile + WEB,
        },
    )
    write_task(
        top / "one-port",
        "",
        solve="cd /tmp; echo main >name; httpd -p 8000 && wget -qO- {localhost,a,b}:8000/name >seen",
        test=passes_if('[ "$(echo $(cat /tmp/seen))" = "main a b" ]'),
        files={"environment/Dockerfile": dockerfile, "environment/docker-compose.yaml": ONE_PORT},
    )
    write_task(
        top / "own-environment",
        IMAGE,
        solve="env >/tmp/env",
        test=passes_if("! grep -E '^(SANDBOXCTL|VIMINIT|PAGER|EDITOR|GIT_)' /tmp/env"),
    )
    write_task(
        top / "setuid",
        "[agent]\nuser = 1000",
        solve="/usr/local/bin/id -u >/tmp/uid",
        test=passes_if("grep -x 0 /tmp/uid"),
        files={
            "environment/Dockerfile": dockerfile.replace(TINY, DEBIAN)
            + "RUN install -m 4755 /usr/bin/id /usr/local/bin/id"
        },
    )
    write_task(
        top / "read-only-volume",
        "",
        solve="touch /data/file || touch /tmp/refused",
        test=passes_if("[ -e /tmp/refused ]"),
        files={
            "environment/Dockerfile": dockerfile,
            "environment/docker-compose.yaml": 'services: {main: {volumes: ["data:/data:z,ro"]}}\nvolumes: {data: {}}',
        },
    )
    late = "[agent]\ntimeout_sec = 10\n"
    write_task(
        top / "agent-timeout",
        late + IMAGE,
        solve="cp given early; sleep 300",
        test=passes_if("[ -e early ]"),
        files={"environment/given": "copied in"},
    )
    write_task(top / "verifier-timeout", "[verifier]\ntimeout_sec = 1\n" + IMAGE, test=f"{PASS}; sleep 300")
    write_task(top / "missing-reward", IMAGE, solve=PASS, test="true")
    write_task(top / "unhealthy", IMAGE + '[environment.healthcheck]\ncommand = "false"\ninterval_sec = 0.1')
    write_task(top / "broken-build", "", files={"environment/Dockerfile": dockerfile + "RUN false"})


def verdict(result):
    rewards = result.verifier_result and result.verifier_result.rewards
    return rewards, result.exception_info and result.exception_info.exception_type


def read_job(folder):
    """With Harbor's own models."""
    JobConfig.model_validate_json((folder / "config.json").read_text())
    stats = JobResult.model_validate_json((folder / "result.json").read_text()).stats
    trials = {}
    for file in folder.glob("*/result.json"):
        trial = TrialResult.model_validate_json(file.read_text())
        steps = [(step.step_name, *verdict(step)) for step in trial.step_results or []]
        trials[trial.task_name] = (*verdict(trial), trial.reward_valid, trial.verifier_environment_mode, steps)
    return trials, stats.n_completed_trials, stats.n_errored_trials


def evidence(job, task):
    (folder,) = job.glob(f"{task}__*/artifacts")
    manifest = {entry["source"]: entry["status"] for entry in json.loads((folder / "manifest.json").read_text())}
    return manifest, sorted(str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())


@pytest.fixture
def tasks(tmp_path, monkeypatch):
    (tmp_path / "docker/cli-plugins").mkdir(parents=True)
    (tmp_path / "docker/cli-plugins/docker-compose").symlink_to(TOOLS / "compose/bin/docker-compose")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    monkeypatch.setenv("DOCKER_BUILDKIT", "0")
    write_tasks(tmp_path / "tasks")
    yield tmp_path / "tasks"
    remove_built_images(f"test={tmp_path / 'tasks'}")


@pytest.mark.lab
def test_rewards_and_errors_equal_harbors(tasks, tmp_path):
    run(
        "harbor",
        "run",
        "-p",
        tasks,
        "-a",
        "oracle",
        "-e",
        "docker",
        "--job-name",
        "theirs",
        "-n",
        "5",
        "-y",
        cwd=tmp_path,
    )
    eval_run(tasks, "--oracle", "--job-name", "ours", cwd=tmp_path, status=1)
    ours, theirs = tmp_path / "jobs/ours", tmp_path / "jobs/theirs"

    assert read_job(ours) == read_job(theirs)
    assert {name: trial[:2] for name, trial in read_job(ours)[0].items()} == {
        "shared": ({"reward": 1}, None),
        "separate": ({"files": 2, "half": 0.5}, None),
        "own-verifier-image": ({"reward": 1}, None),
        "steps": ({"reward": 0.75}, None),
        "compose": ({"reward": 1}, None),
        "one-port": ({"reward": 1}, None),
        "own-environment": ({"reward": 1}, None),
        "setuid": ({"reward": 1}, None),
        "read-only-volume": ({"reward": 1}, None),
        "agent-timeout": ({"reward": 1}, "AgentTimeoutError"),
        "verifier-timeout": (None, "VerifierTimeoutError"),
        "missing-reward": (None, "RewardFileNotFoundError"),
        "unhealthy": (None, "HealthcheckError"),
        "broken-build": (None, "RuntimeError"),
    }
    for task in ("separate", "compose"):
        assert evidence(ours, task) == evidence(theirs, task)
