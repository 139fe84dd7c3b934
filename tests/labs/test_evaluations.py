"""The real agents solve a task in an evaluation, and a browser opens a large report."""

import json
import os
import random
from pathlib import Path

import pytest
from jobs import trial_of, write_job
from lab import BUILD
from playwright.sync_api import expect, sync_playwright
from scripted_model import Script, serving
from stand_in_internet import require_only_loopback

KEY = "real-key-2c26b46b68ffc68f"
CHECK_IMAGE = "type python python3; ls /sys/class/net; echo $((6 * 7)) >answer"
SCRIPTS = {
    "claude": ("Bash", "command", []),
    "codex": ("exec_command", "cmd", []),
    "mini-swe-agent": ("bash", "command", ["echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]),
}
VALIDATE = """
import sys
from harbor.models.trajectories import Trajectory
print(Trajectory.model_validate_json(open(sys.argv[1]).read()).model_dump_json())
"""
HOSTILE = "</script><img src=x onerror='document.title = 1'><script>document.title = 2</script><!--"


@pytest.mark.parametrize("image", ["debian", "musl"])
@pytest.mark.parametrize("agent", SCRIPTS)
def test_an_agent_solves_a_task_with_no_python_and_no_network(lab, index, agent, image):
    task = lab.scratch / "task"
    (task / "tests").mkdir(parents=True)
    (task / "environment").mkdir()
    (task / "instruction.md").write_text("Write the answer.")
    (task / "tests/test.sh").write_text("#!/bin/sh\ngrep -cx 42 answer >/logs/verifier/reward.txt")
    (task / "task.toml").write_text(
        f'[environment]\ndocker_image = "sandboxctl-local/{image}"\nnetwork_mode = "no-network"\nworkdir = "/srv"'
    )
    tool, key, last = SCRIPTS[agent]
    script = Script(tool, [{key: line} for line in (CHECK_IMAGE, *last)], hides_usage=True)
    with serving(script) as url:
        maker = "ANTHROPIC" if agent == "claude" else "OPENAI"
        lab.env |= index | {f"{maker}_API_KEY": KEY, f"{maker}_BASE_URL": url if agent == "claude" else f"{url}/v1"}
        model = "openai/stand-in" if agent == "mini-swe-agent" else "stand-in"
        flags = ("--pull", "never", "--runtime-image", "sandboxctl-local/agents", "--json")
        job = json.loads(lab.cli("eval", "run", task, "--agent", agent, "--model", model, *flags))
    (trial,) = job["trials"]
    assert (trial["rewards"], trial["error"]) == ({"reward": 1}, None)
    assert {bool(request.get("stream")) for request in script.requests} == {agent != "mini-swe-agent"}
    counts = sorted((turn.input_tokens, turn.output_tokens) for turn in script.turns)
    assert [trial["usage"]["input_tokens"], trial["usage"]["output_tokens"]] == [*map(sum, zip(*counts, strict=True))]

    file = Path(job["folder"], trial["name"], "agent/trajectory.json")
    steps = json.loads(lab.run(BUILD / "tools/frameworks/bin/python", "-c", VALIDATE, file))["steps"]
    turns = [step for step in steps if step["source"] == "agent"]
    assert sorted((one["metrics"]["prompt_tokens"], one["metrics"]["completion_tokens"]) for one in turns) == counts
    acted = next(turn for turn in turns if turn["tool_calls"])
    assert acted["tool_calls"][0]["arguments"] == {key: CHECK_IMAGE}
    assert "python3: not found" in acted["observation"]["results"][0]["content"]
    assert "eth" not in acted["observation"]["results"][0]["content"]
    assert sum("Write the answer." in step["message"] for step in steps) == 1


def seeded_trials():
    chance = random.Random(7)
    verbs, things = ("fix", "port", "profile", "test", "trace"), ("cache", "parser", "queue", "server", "solver")
    for task in (f"{verb}-{thing}-{number}" for number in range(1, 11) for verb in verbs for thing in things):
        difficulty = chance.random()
        for agent, skill in (("agent-a", 0.5), ("agent-b", 0.65)):
            for attempt in range(1, 11):
                reward = min(1, max(0, round(2 * (skill - difficulty + chance.gauss(0.6, 0.45))) / 2))
                error = "AgentTimeoutError" if reward == 0 and chance.random() < 0.08 else None
                effort = chance.gammavariate(4, 0.25)
                cost = {"tokens": round(90_000 * effort), "seconds": 120 * effort * chance.uniform(0.7, 1.3)}
                yield trial_of(task, attempt, reward, agent=agent, model="stand-in", error=error, **cost)


def test_a_browser_filters_a_report_and_shows_hostile_text_as_text(lab):
    require_only_loopback()
    job = write_job(lab.scratch / "seeded", seeded_trials())
    logs = job / "port-queue-3__agent-b-1/agent"
    logs.mkdir()
    call = {"function_name": HOSTILE, "arguments": {"command": HOSTILE}}
    step = {
        "source": HOSTILE,
        "message": HOSTILE,
        "tool_calls": [call],
        "observation": {"results": [{"content": HOSTILE}]},
    }
    (logs / "trajectory.json").write_text(json.dumps({"steps": [step]}))
    (logs / "agent-b.txt").write_text(HOSTILE)
    report = Path(lab.cli("eval", "report", job).strip())

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path="/usr/bin/chromium").new_page(
            viewport={"width": 1200, "height": 820}
        )
        seen = []
        page.on("request", lambda request: seen.append(request.url))
        page.on("pageerror", seen.append)
        page.on("console", lambda message: seen.append(message.text))
        page.goto(report.as_uri())
        expect(page.locator("#grid button")).to_have_count(5000)
        expect(page.locator("#plots svg")).to_have_count(3)
        # The manual's picture is made with this variable.
        pictures = Path(os.environ.get("SCREENSHOTS", lab.scratch))
        page.screenshot(path=pictures / "report.png")

        page.select_option("#outcome", "AgentTimeoutError")
        expect(page.locator("#grid button")).to_have_count(sum(bool(trial["error"]) for trial in seeded_trials()))
        page.select_option("#outcome", "")
        page.fill("#task", "port-queue-3")
        page.select_option("#agent", label="agent-b / stand-in")
        expect(page.locator("#count")).to_have_text("10 of 5,000 trials")
        page.locator("#grid button").first.click()
        for kind in ("message", "result", "log"):
            expect(page.locator(f"#trial pre.{kind}").last).to_have_text(HOSTILE)
        page.screenshot(path=pictures / "trajectory.png")
        expect(page.locator("#trial img, #trial script")).to_have_count(0)
        assert (page.title(), seen) == ("Evaluation report", [report.as_uri()])
