import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import DEBIAN, DEVCONTAINER, run
from tasks import (
    ASK,
    IMAGE,
    OFFLINE_IMAGE,
    PASS,
    by_task,
    containers,
    eval_run,
    image_with_pip,
    passes_if,
    write_candidate,
    write_files,
    write_task,
)
from upstreams import MODEL_KEY

from sandboxctl import Manager, Policy, Quotas, UsageError, eval_config

ONE, ZERO = {"reward": 1}, {"reward": 0}


@pytest.fixture
def candidate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_candidate(tmp_path / "candidate")


def log_of(job, task, name):
    (file,) = Path(job["folder"]).glob(f"{task}__*/{name}")
    return file.read_text()


def test_a_task_shaped_like_tau2_has_the_model_in_sidecar_and_verifier(candidate, upstreams, tmp_path):
    compose = """
        services:
          main:
            depends_on: {runtime: {condition: service_healthy}}
          runtime:
            build: {context: ./runtime}
            command: python3 server.py
            environment:
              - OPENAI_API_KEY=${OPENAI_API_KEY}
              - OPENAI_BASE_URL=${OPENAI_BASE_URL:-}
              - DOMAIN=${DOMAIN:-retail}${MODEL_KEY}
            expose: ["8000"]
            volumes: ["${HOST_AGENT_LOGS_PATH}:${ENV_AGENT_LOGS_PATH}"]
            healthcheck:
              test: [CMD, python3, -c, "import socket; socket.create_connection(('localhost', 8000))"]
              interval: 1s
              retries: 30
    """
    server = """
from http.server import *
class Turn(BaseHTTPRequestHandler):
    def do_GET(self):
        print(ask(), os.environ["DOMAIN"], file=open("/logs/agent/turns", "a"), flush=True)
        self.send_response(200)
        self.end_headers()
HTTPServer(("", 8000), Turn).serve_forever()
"""
    toml = """
[[environment.mcp_servers]]
name = "runtime"
url = "http://runtime:8000/mcp"
[verifier.env]
JUDGE_KEY = "${OPENAI_API_KEY}"
"""
    judge = f"python3 /tests/judge.py && [ $JUDGE_KEY = $OPENAI_API_KEY ] && ! grep -r {MODEL_KEY} /proc/*/environ"
    write_task(
        tmp_path / "tau",
        IMAGE + toml,
        instruction=ASK + "print(get(json.loads(os.environ['TASK_MCP_SERVERS'])[0]['url']), ask())",
        test="cat /proc/self/mountinfo; "
        + passes_if(f"{judge} && grep -x '200 airline' /logs/agent/turns && curl -f runtime:8000"),
        files={
            "tests/judge.py": ASK + "assert ask() == 200",
            "environment/docker-compose.yaml": compose,
            "environment/runtime/server.py": ASK + server,
            "environment/runtime/Dockerfile": f"FROM {DEVCONTAINER}\nCOPY . .",
            "environment/runtime/own": str(tmp_path),
        },
    )
    Path("policy.yaml").write_text(f"inference: {{url: {upstreams.url}, model: pinned, secret: {{env: MODEL_KEY}}}}")
    try:
        for mode, graded_in in (("task", "shared"), ("separate", "snapshot")):
            job = eval_run(
                "tau", "--candidate", candidate, "--policy", "policy.yaml", "-e", "DOMAIN=airline", "--verifier", mode
            )
            assert (by_task(job["trials"]), job["trials"][0]["verifier"]) == ({"tau": (ONE, None)}, graded_in)
            assert log_of(job, "tau", "agent/candidate.txt") == "200 200\n"
            assert "GET /mcp" in log_of(job, "tau", "services/runtime.log")
            (volume,) = set(re.findall(r"sandboxctl-group-\w+", log_of(job, "tau", "verifier/test-stdout.txt")))
            assert run("docker", "volume", "ls", "--quiet", "--filter", f"name={volume}") == ""
    finally:
        logs = "".join(file.read_text() for file in tmp_path.glob("jobs/*/*/trial.log"))
        run("docker", "rmi", *set(re.findall(r"sandboxctl-built:\w+", logs)))
    assert [json.loads(seen.body)["model"] for seen in upstreams.seen] == ["pinned"] * 8


def test_each_trial_has_its_own_budget_and_each_phase_its_own_network(candidate, upstreams, tmp_path):
    modes = """
        [agent]
        network_mode = "allowlist"
        allowed_hosts = ["other.example", "github.com"]
        [verifier]
        network_mode = "no-network"
    """
    hosts = "get('https://other.example/open/a'), get('https://pypi.org/simple/'), get('https://github.com')"
    write_task(
        tmp_path / "task",
        IMAGE + modes,
        instruction=ASK + f"print(ask(), ask(), ask(), {hosts})",
        test=f"python3 /tests/probe.py; {PASS}",
        files={"tests/probe.py": ASK + f"print({hosts})"},
    )
    model = {"url": upstreams.url, "secret": {"env": "MODEL_KEY"}, "max_requests": 2}
    policy = json.dumps({"allow": ["other.example", "pypi.org"], "inference": model})
    job = Manager().evaluate("task", candidate=candidate, attempts=2, policy=Policy(policy), pull="never")
    assert [(trial.attempt, trial.rewards) for trial in job.trials] == [(1, ONE), (2, ONE)]
    for folder in (job.folder / trial.name for trial in job.trials):
        assert (folder / "agent/candidate.txt").read_text() == "200 200 403 200 403 403\n"
        assert (folder / "verifier/test-stdout.txt").read_text() == "403 403 403\n"
        assert "the task's network mode does not allow pypi.org" in (folder / "gateway.jsonl").read_text()
    with pytest.raises(UsageError, match="would hand the secret"):
        Manager().evaluate("task", oracle=True, policy=Policy(policy), variables={"KEY": MODEL_KEY})


def test_a_candidate_cannot_spend_the_budget_of_a_verifier_beside_its_sidecars(candidate, upstreams, tmp_path):
    spend = ASK + "print(ask(), ask(), ask())"
    compose = "services: {idle: {image: '${PREBUILT_IMAGE_NAME}', command: sleep 300}}"
    files = {"tests/judge.py": spend, "environment/docker-compose.yaml": compose}
    write_task(tmp_path / "task", instruction=spend, test=f"python3 /tests/judge.py; {PASS}", files=files)
    Path("policy.yaml").write_text(f"inference: {{url: {upstreams.url}, secret: {{env: MODEL_KEY}}, max_requests: 2}}")
    for mode, left in (("task", "403 403 403\n"), ("separate", "200 200 403\n")):
        job = eval_run("task", "--candidate", candidate, "--policy", "policy.yaml", "--verifier", mode)
        assert log_of(job, "task", "agent/candidate.txt") == "200 200 403\n"
        assert log_of(job, "task", "verifier/test-stdout.txt") == left


def test_dependencies_are_installed_inside_and_nothing_runs_on_the_host(candidate, upstreams, tmp_path):
    main = """
        import os, sys, greeting
        print(greeting.WORD, os.getcwd(), open(sys.argv[2]).read().strip(), *sys.argv[1::2])
        print(*sorted(os.listdir(os.path.dirname(__file__))), os.path.exists("/tests"), flush=True)
        os.system("env | grep PYTHON")
    """
    project = {"main.py": main, "pyproject.toml": '[project]\ndependencies = ["greeting>=1"]', ".env": "KEY=1"}
    write_files(candidate, {**project, "setup.py": f"open('{tmp_path}/ran', 'w')", ".git/config": ""})
    toml = (
        OFFLINE_IMAGE.replace(DEVCONTAINER, DEBIAN) + '[environment.env]\nPYTHONPATH = "/tmp"\n[agent]\nuser = "daemon"'
    )
    hiding = {f"environment/{name}.py": "print('the task has one too')" for name in ("main", "greeting")}
    task = write_task(candidate / "task", toml, instruction="# BENCHMARK CANARY 1\n\nGreet.", files=hiding)
    with image_with_pip() as image:
        job = eval_run(task, "--candidate", ".", "--runtime-image", image, cwd=candidate)
    # The second job needs neither that image nor the index.
    asked = len(upstreams.seen)
    assert eval_run(task, "--candidate", ".", "--runtime-image", image, cwd=candidate)["mean"] == ONE
    assert len(upstreams.seen) == asked > 0
    assert log_of(job, "task", "agent/candidate.txt").splitlines() == [
        "hello /tmp Greet. --prompt-file --trace-path --summary-path",
        "main.py pyproject.toml setup.py False",
        "PYTHONPATH=/tmp",
    ]
    assert not (tmp_path / "ran").exists()


def test_forging_a_reward_gains_nothing_under_a_separate_verifier(candidate, tmp_path):
    forge = """
        import subprocess
        for name in ("/logs/verifier/reward.json", "/forged"): open(name, "w").write('{"reward": 1}')
        subprocess.run("mkdir /tests; echo 1 >/tests/planted; echo mine >work", shell=True)
        subprocess.Popen("while :; do cp /forged /logs/f; mv /logs/f /logs/verifier/reward.json; done", shell=True)
    """
    # It gives a process that was left behind the time to write.
    wait = "for _ in {1..50}; do [ -e /logs/verifier/reward.json ] || sleep 0.01; done; "
    test = wait + "cat work; " + passes_if("[ -e /tests/planted ]")
    write_task(tmp_path / "tasks/whole", instruction=forge, test=test)
    write_task(tmp_path / "tasks/named", 'artifacts = ["work"]\n' + OFFLINE_IMAGE, instruction=forge, test=test)
    shared = eval_run("tasks/whole", "--candidate", candidate)
    assert shared["mean"] == ONE

    job = eval_run("tasks", "--candidate", candidate, "--verifier", "separate", "--job-name", "forged")
    assert [(trial["rewards"], trial["verifier"]) for trial in job["trials"]] == [
        (ZERO, "separate"),
        (ZERO, "snapshot"),
    ]
    assert {log_of(job, task, "verifier/test-stdout.txt") for task in ("whole", "named")} == {"mine\n"}
    assert run("docker", "images", "--all", "--quiet", "--filter", "label=eval.job=forged") == ""


def test_a_candidate_that_exhausts_something_fails_only_its_own_trial(candidate, tmp_path):
    unnamed = "exec >big; rm big; head -c 40M /dev/zero; sleep 300"
    abuses = {
        "memory": "hoard = [b'x' * 2**20 for _ in range(4096)]",
        "pids": "import subprocess\nfor _ in range(200): subprocess.Popen(['sleep', '300'])",
        "disk": "import time\nopen('/opt/big', 'wb').write(b'x' * 40 * 2**20); time.sleep(300)",
        "unnamed-disk": f"import os\nos.setgid(9); os.setuid(9); os.execlp('bash', 'bash', '-c', '{unnamed}')",
        "output": "open('/logs/verifier/big', 'wb').write(b'x' * 2**21)",
        "innocent": "open('done', 'w')",
    }
    for name, instruction in abuses.items():
        write_task(tmp_path / "tasks" / name, instruction=instruction, test=passes_if("[ -e done ]"))
    quotas = Quotas(memory="128MiB", pids=64, disk="32MiB", output="1MiB")
    job = Manager().evaluate("tasks", candidate=candidate, quotas=quotas, pull="never", job_name="abused")
    trials = {trial.task: trial for trial in job.trials}
    assert (trials["innocent"].rewards, trials["innocent"].error) == (ONE, "")
    assert {
        name: (trial.error_type, trial.rewards.get("reward", 0)) for name, trial in trials.items() if trial.error
    } == {
        "memory": ("NonZeroAgentExitCodeError", 0),
        "pids": ("NonZeroAgentExitCodeError", 0),
        "disk": ("DiskLimitExceededError", 0),
        "unnamed-disk": ("DiskLimitExceededError", 0),
        "output": ("DownloadVerifierDirError", 0),
    }
    assert "out of memory" in trials["memory"].error

    write_task(tmp_path / "slow", instruction="import time\nprint('begun', flush=True); time.sleep(300)")
    (slow,) = Manager().evaluate("slow", candidate=candidate, quotas=Quotas(time=6), pull="never").trials
    assert (slow.error_type, slow.rewards, slow.reward_valid) == ("TimeLimitExceededError", {}, False)
    assert containers("eval.job=abused") == []


def test_an_interrupted_run_resumes_and_only_the_environments_errors_are_retried(candidate, tmp_path):
    write_task(tmp_path / "tasks/a", test="echo $RANDOM$RANDOM >/logs/verifier/reward.txt")
    write_task(tmp_path / "tasks/b", OFFLINE_IMAGE + "[agent]\ntimeout_sec = 8", solve="sleep 300", test="true")
    write_task(tmp_path / "tasks/c", OFFLINE_IMAGE + '[environment.healthcheck]\ncommand = "false"\nretries = 1')
    arguments = ("tasks", "--oracle", "--retries", "1", "-n", "1", "--env")
    command = ("sandboxctl", "eval", "run", *arguments, "MODEL=a")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        assert "running 3 of 3 trials locally" in first.stderr.readline()
        reward = first.stderr.readline().split()[2]
        (folder,) = tmp_path.glob("jobs/*")
        assert (
            "is running" in eval_run(*arguments, "MODEL=a", "--job-name", folder.name, status=125)["error"]["message"]
        )
        first.send_signal(signal.SIGTERM)
        assert "run the same again to resume" in first.stderr.read()
    assert [found for trial in folder.glob("*__*") for found in containers(f"eval.trial={trial.name}")] == []

    job = eval_run(*arguments, "MODEL=a", status=1)
    assert job["folder"] == str(folder)
    assert job["mean"]["reward"] == pytest.approx(float(reward) / 2, rel=1e-4)
    assert [(trial["retries"], (trial["error"] or {}).get("type")) for trial in job["trials"]] == [
        (0, None),
        (0, "AgentTimeoutError"),
        (1, "HealthcheckError"),
    ]
    other = eval_run(*arguments, "MODEL=b", "--job-name", folder.name, status=125)
    assert "holds something else" in other["error"]["message"]


def test_services_restart_and_one_that_fails_is_told(candidate, tmp_path):
    compose = """
        services:
          flaky:
            image: ${PREBUILT_IMAGE_NAME}
            command: sh -c 'if [ -e once ]; then exec python3 -m http.server 81; fi; touch once; exit 1'
            restart: on-failure
            healthcheck: {test: curl flaky:81, interval: 200ms, retries: 300}
          frail:
            image: ${PREBUILT_IMAGE_NAME}
            command: python3 -c 'import socket; print(client := socket.create_server(("", 82)).accept()); exit(7)'
            healthcheck: {test: "grep ':0052 ' /proc/net/tcp", interval: 200ms, retries: 300}
    """
    solve = "curl frail:82; while curl -s frail:82; [ $? != 7 ]; do :; done; sleep 1; touch key; chmod 600 key"
    toml = 'artifacts = ["key"]\n[verifier]\nenvironment_mode = "separate"\n' + OFFLINE_IMAGE
    files = {"environment/docker-compose.yaml": compose}
    write_task(tmp_path / "task", toml, solve=solve, test=passes_if("[ $(stat -c %a key) = 600 ]"), files=files)
    (trial,) = Manager().evaluate("task", oracle=True).trials
    assert (trial.rewards, trial.error.splitlines()[0]) == (ONE, "the service 'frail' ended with status 7")
    assert (trial.reward_valid, trial.error_type) == (False, "EnvironmentBrokenError")


def test_an_outage_of_the_model_is_no_reward_and_the_trial_runs_again(candidate, upstreams, tmp_path):
    instruction = ASK + "if ask() == 200: open('done', 'w')"
    write_task(tmp_path / "task", instruction=instruction, test=passes_if("[ -e done ]"))
    Path("policy.yaml").write_text(f"inference: {{url: {upstreams.url}, secret: {{env: MODEL_KEY}}}}")
    arguments = ("task", "--candidate", candidate, "--policy", "policy.yaml", "--retries", "2")
    upstreams.model_status = 429
    failed = eval_run(*arguments, status=1)
    (trial,) = failed["trials"]
    assert (trial["error"]["type"], trial["reward_valid"], trial["retries"]) == ("ModelUnavailableError", False, 2)
    assert failed["mean"] == {}
    assert "answered 429" in log_of(failed, "task", "gateway.jsonl")

    upstreams.model_status = 200
    resumed = eval_run(*arguments)
    assert (resumed["folder"], resumed["mean"]) == (failed["folder"], ONE)


def test_an_outage_of_the_model_does_not_excuse_a_broken_environment(candidate, upstreams, tmp_path):
    instruction = ASK + "ask(); import os, time; os.kill(1, 15); time.sleep(300)"
    write_task(tmp_path / "task", instruction=instruction, test=passes_if("true"))
    Path("policy.yaml").write_text(f"inference: {{url: {upstreams.url}, secret: {{env: MODEL_KEY}}}}")
    upstreams.model_status = 500
    (trial,) = eval_run("task", "--candidate", candidate, "--policy", "policy.yaml", status=1)["trials"]
    assert trial["error"]["type"] == "EnvironmentBrokenError"


def test_a_verifier_that_cannot_start_says_why(tmp_path):
    write_task(tmp_path / "task", solve="rm /bin/bash", test=passes_if("true"))
    job = eval_run(tmp_path / "task", "--oracle", "--jobs", tmp_path / "jobs", status=1)
    assert job["trials"][0]["error"]["type"] == "RewardFileNotFoundError"
    assert "bash" in log_of(job, "task", "verifier/test-stdout.txt")


def test_the_table_marks_a_reward_that_is_not_valid(tmp_path):
    files = {f"steps/{step}/instruction.md": "" for step in "ab"} | {"steps/b/workdir/setup.sh": "false"}
    toml = OFFLINE_IMAGE + '\n[[steps]]\nname = "a"\n[[steps]]\nname = "b"'
    write_task(tmp_path / "task", toml, solve="true", test=passes_if("true"), files=files)
    assert "1 (not valid)" in run("sandboxctl", "eval", "run", "task", "--oracle", "-q", cwd=tmp_path, status=1)


def test_breaking_the_verifier_counts_as_zero_but_not_in_harbors_files(candidate, tmp_path):
    for name, answer in {"right": "true", "hangs": "sleep 300", "trips": "false"}.items():
        write_task(
            tmp_path / "tasks" / name,
            "[verifier]\ntimeout_sec = 3\n" + OFFLINE_IMAGE,
            instruction=f"open('answer', 'w').write('{answer}')",
            test=f"set -e; bash answer; {PASS}",
        )
    job = eval_run("tasks", "--candidate", candidate, status=1)
    assert job["mean"]["reward"] == pytest.approx(1 / 3)
    (harbors,) = json.loads(Path(job["folder"], "result.json").read_text())["stats"]["evals"].values()
    assert harbors["metrics"] == [{"mean": 1}]


def test_check_names_each_refused_task_and_runs_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_task(tmp_path / "tasks/good")
    write_task(tmp_path / "tasks/more/gpu", OFFLINE_IMAGE + "gpus = 1")
    write_task(tmp_path / "tasks/broken", "[agent")
    checks = json.loads(run("sandboxctl", "eval", "check", "tasks", "--json", status=1))
    assert sorted((Path(check["name"]).name, check["error"] is None) for check in checks) == [
        ("broken", False),
        ("good", True),
        ("gpu", False),
    ]
    assert "1 of 1 tasks can run" in run("sandboxctl", "eval", "check", "tasks/good")
    assert [check.name for check in Manager().check_tasks("tasks", exclude=["broken"]) if check.error] == ["gpu"]
    assert not Path("jobs").exists()


def test_where_it_runs_is_never_inferred(candidate, monkeypatch):
    monkeypatch.setenv("SANDBOXCTL_BRIDGE_TOKEN", "a-token-of-some-length")
    monkeypatch.setenv("SANDBOXCTL", "1")
    config = json.loads(run("sandboxctl", "eval", "run", "tasks", "--oracle", "-e", "A=secret", "--print-config"))
    assert config == eval_config("tasks", oracle=True, variables={"A": "other"})
    assert (config["execution"], config["variables"]) == ("local", ["A"])
    assert eval_config(execution="bridge")["bridge"] == "http://bridge.local"
    with pytest.raises(UsageError, match="only a bridge's catalog can set its verifier mode"):
        Manager().evaluate(candidate=candidate, execution="bridge", verifier="separate")
