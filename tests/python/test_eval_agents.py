"""An agent of a user's own file, against a stand-in model. tests/labs has the real agents."""

import json
import os
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from harbor.models.job.result import JobResult
from harbor.models.trajectories import Trajectory
from harbor.models.trial.result import TrialResult
from harbor.viewer.server import create_app
from scripted_model import LAST_WORDS, Script, serving
from support import DEBIAN, DEVCONTAINER, sh
from tasks import eval_run, passes_if, write_files, write_task

from sandboxctl import Bridge, Error, Manager, Price, Sandbox, write_report

KEY = "real-key-7d793037a0760186"
OPTIONS = {"pull": "never", "runtime_image": DEVCONTAINER}
# The model's name says how it talks. It takes each event to have a choice, as careless clients do.
PROGRAM = """
import json, os, re, sqlite3, ssl, subprocess, sys, urllib.request

prompt, model = sys.argv[1:]
path, _, streams = model.partition("-")
items = [{"role": "user", "content": prompt}]
for turn in (1, 2, 3):
    body = {"model": model, "stream": bool(streams), "tools": [{"name": "bash"}]}
    body["input" if path == "responses" else "messages"] = items
    url = os.environ["OPENAI_BASE_URL"] + "/" + path.replace("completions", "chat/completions")
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    reply = urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).read().decode()
    assert '"choices": []' not in reply
    if command := re.search(r"RUN (.*?) END", reply):
        call, output = re.search(r'"(call_[0-9]+)"', reply)[1], subprocess.getoutput(command[1])
        items.append({
            "messages": {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": output}]},
            "responses": {"type": "function_call_output", "call_id": call, "output": output},
            "completions": {"role": "tool", "tool_call_id": call, "content": output},
        }[path])
"""
AGENT = {
    "name": "own",
    "install_commands": [
        "python3 -m venv --without-pip /opt/agents/own",
        f"cat >/opt/agents/own/main.py <<'END'{PROGRAM}END",
    ],
    "logins": [{"inference": {"url": "${MODEL_URL}", "secret": {"env": "MODEL_KEY", "as": "OPENAI_API_KEY"}}}],
    "start": '/opt/agents/own/bin/python /opt/agents/own/main.py "$prompt" "$model"',
}
COMMANDS = ["echo solved | tee done", f"env | grep -c {KEY[:-1]}[6]; ls /sys/class/net | wc -l"]
MODELS = [f"{path}{mode}" for path in ("messages", "responses", "completions") for mode in ("", "-stream")]


def task_in(image, mode="no-network", name="task"):
    toml = f'[environment]\ndocker_image = "{image}"\nnetwork_mode = "{mode}"\nworkdir = "/tmp"\n[agent]\nuser = "1234"'
    # The verifier must not get the agent's model.
    ask = "exec 3<>/dev/tcp/127.0.0.1/29518; printf 'POST /v1/messages HTTP/1.0\\r\\n\\r\\n' >&3; head -c 12 <&3; "
    return write_task(Path(name), toml, instruction="Solve it.", test=ask + passes_if("[ -e done ]"))


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.yaml").write_text(json.dumps(AGENT))
    inputs = [{"command": f"RUN {line} END"} for line in COMMANDS]
    script = Script("bash", inputs, models=MODELS, key=KEY, hides_usage=True)
    with serving(script) as url:
        monkeypatch.setenv("MODEL_URL", url)
        monkeypatch.setenv("MODEL_KEY", KEY)
        yield script


def trajectory_in(folder):
    return Trajectory.model_validate_json((folder / "agent/trajectory.json").read_text())


def test_each_protocol_gives_a_trajectory_that_harbor_shows(script):
    task = task_in("sandboxctl-local/musl")
    job = Manager().evaluate(task, agents=["own.yaml"], models=MODELS, prices={"*": Price(2, 10)}, **OPTIONS)
    assert [(trial.model, trial.rewards, trial.error) for trial in job.trials] == [
        (model, {"reward": 1}, "") for model in sorted(MODELS)
    ]
    viewer = TestClient(create_app(job.folder.parent), base_url="http://localhost")
    for trial in job.trials:
        counts = [(turn.input_tokens, turn.output_tokens) for turn in script.turns if turn.model == trial.model]
        inputs, outputs = map(sum, zip(*counts, strict=True))
        assert (trial.usage.requests, trial.usage.input_tokens, trial.usage.output_tokens) == (3, inputs, outputs)
        assert trial.usage.cost == pytest.approx((2 * inputs + 10 * outputs) / 1e6)

        folder = job.folder / trial.name
        asked, *turns = trajectory_in(folder).steps
        assert (asked.source, asked.message, turns[2].message) == ("user", "Solve it.", LAST_WORDS)
        assert [(turn.metrics.prompt_tokens, turn.metrics.completion_tokens) for turn in turns] == counts
        assert [turn.tool_calls[0].arguments for turn in turns[:2]] == script.inputs
        assert [turn.observation.results[0].content for turn in turns[:2]] == ["solved", "0\n1"]
        assert (folder / "verifier/test-stdout.txt").read_text() == "HTTP/1.1 403"
        result = TrialResult.model_validate_json((folder / "result.json").read_text())
        assert (result.agent_info.model_info.name, result.agent_result.n_input_tokens) == (trial.model, inputs)
        assert len(viewer.get(f"/api/jobs/{job.folder.name}/trials/{trial.name}/trajectory").json()["steps"]) == 4
    assert len(JobResult.model_validate_json((job.folder / "result.json").read_text()).stats.evals) == 6
    assert viewer.get(f"/api/jobs/{job.folder.name}/trials").json()["total"] == 6
    assert all(KEY in str(headers) for headers in script.headers)


def test_a_task_keeps_its_network_and_a_budget_ends_the_turn(script):
    flags = ("--agent", "own.yaml=messages", "--runtime-image", DEVCONTAINER)
    job = eval_run(task_in(DEBIAN, "public"), *flags)
    links = trajectory_in(Path(job["folder"], job["trials"][0]["name"])).steps[2].observation.results[0].content
    assert int(links.split()[1]) > 1
    for budget in (("--max-tokens", "1"), ("--max-cost", "0.000001", "--price", "messages=1,1")):
        (trial,) = eval_run("task", *flags, *budget)["trials"]
        assert (trial["error"]["type"], trial["usage"]["requests"]) == ("BudgetExceededError", 1)
        assert (trial["rewards"], trial["reward_valid"]) == ({"reward": 1}, True)


@pytest.mark.parametrize(
    ("event", "error"),
    [
        ({"type": "error", "error": {"type": "overloaded_error"}}, "ModelUnavailableError"),
        ({"type": "response.failed", "response": {"error": {"code": "server_error"}}}, "ModelUnavailableError"),
        ({"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}}, ""),
    ],
)
def test_a_stream_can_tell_of_an_outage(script, event, error):
    script.events.append(event)
    (trial,) = Manager().evaluate(task_in(DEBIAN), agents=["own.yaml=messages-stream"], **OPTIONS).trials
    assert (trial.error_type, trial.reward_valid) == (error, not error)


def test_what_cannot_work_is_refused_before_any_trial(script, monkeypatch):
    def refusal(*flags):
        return eval_run("task", *flags, status=125)["error"]["message"]

    task_in(DEBIAN)
    assert "no built-in agent 'clod'" in refusal("--agent", "clod")
    assert "has no model 'massages'" in refusal("--agent", "own.yaml", "--model", "massages")
    assert "no agent takes the --model" in refusal("--agent", "nop", "--model", "messages")
    assert "there is none for 'messages'" in refusal("-a", "own.yaml=messages", "--max-cost", "1", "--price", "a=1,1")
    assert "no trial has a model" in refusal("--oracle", "--max-tokens", "9")
    assert "would hand the secret" in refusal("--agent", "own.yaml", "-e", f"OTHER={KEY}")
    monkeypatch.setenv("MODEL_KEY", "another-key")
    assert "refuses the key in $MODEL_KEY" in refusal("--agent", "own.yaml")
    monkeypatch.delenv("MODEL_KEY")
    assert "own has no login" in refusal("--agent", "own.yaml")
    assert not Path("jobs").exists()


def test_a_candidate_may_be_any_command(script):
    write_files(Path("mine"), {"solve.sh": "cat $INSTRUCTION_FILE - >done; cat done"})
    job = Manager().evaluate(task_in(DEBIAN), candidate="mine", command="bash $CANDIDATE_DIR/solve.sh", pull="never")
    assert (job.folder / job.trials[0].name / "agent/candidate.txt").read_text() == "Solve it.\n" * 2
    assert Manager().evaluate("task", command="touch done", pull="never").mean == {"reward": 1}


def test_a_candidate_brings_no_task_job_or_report_along(script):
    write_files(task_in(DEBIAN, name="sets/held-out").parent.parent, {".env.local": "", "notes.html": ""})
    write_report([Manager().evaluate(task_in(DEBIAN), agents=["nop"], jobs="old").folder], "report.html")
    job = Manager().evaluate("task", candidate=".", command="cd $CANDIDATE_DIR; find -type f | sort", pull="never")
    assert (job.folder / job.trials[0].name / "agent/candidate.txt").read_text() == "./notes.html\n./own.yaml\n"


def test_a_bridge_offers_agents_within_its_budget(script):
    write_files(task_in(DEBIAN), {"tests/test.sh": passes_if("[ -e done ]")})
    Path("policy.yaml").write_text(f"inference: {{url: {os.environ['MODEL_URL']}, secret: {{env: MODEL_KEY}}}}")
    catalog = {"tasks": "task", "policy": "policy.yaml", "agents": ["own.yaml"], "verifier": "task", **OPTIONS}
    Path("catalog.yaml").write_text(json.dumps(catalog | {"ceilings": {"tokens": 1}, "prices": {"*": "1,1"}}))
    with Bridge("catalog.yaml", jobs="served") as bridge:
        options = {"execution": "bridge", "bridge": bridge.link()}
        job = Manager().evaluate(agents=["own", "nop"], models=["responses-stream"], **options)
        nop, own = job.trials
        assert (nop.rewards, own.rewards, own.error_type) == ({"reward": 0}, {"reward": 1}, "BudgetExceededError")
        assert trajectory_in(job.folder / own.name).final_metrics.total_cost_usd == own.usage.cost > 0
        with Sandbox(**bridge.admit(image=DEBIAN, pull="never")) as box:
            (trial,) = json.loads(sh(box, "sandboxctl-bridge run - --agent own --model messages --max-tokens 1"))[
                "trials"
            ]
        assert (trial["agent"], trial["model"], trial["usage"]["requests"]) == ("own", "messages", 1)
        for asked, told in (
            ({"agents": ["own.yaml"]}, "has no agent 'own.yaml'"),
            ({"agents": ["claude"]}, "has no agent 'claude'"),
            ({"command": "true"}, "takes no command"),
            ({"agents": ["own"], "max_tokens": 2}, "over the operator's ceiling"),
        ):
            with pytest.raises(Error, match=told):
                Manager().evaluate(**asked, **options)
