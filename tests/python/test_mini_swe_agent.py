import json
import sys
from pathlib import Path

from minisweagent.agents import get_agent
from minisweagent.config import get_config_from_spec
from minisweagent.environments import get_environment
from minisweagent.models.test_models import DeterministicModel, make_output
from support import DEVCONTAINER, OFFLINE, run, saved_in

from sandboxctl import Manager
from sandboxctl.adapters.mini_swe_agent import SandboxctlEnvironment


def test_a_real_agent_changes_a_mounted_repository(examples, repository):
    assert run(sys.executable, examples / "mini_agent.py", cwd=repository).endswith("written by agent\n")
    assert (repository / "NOTES.md").read_text() == "old\nwritten by agent\n"


def test_the_work_of_an_agent_that_reaches_its_step_limit_is_saved(repository: Path) -> None:
    model = DeterministicModel(outputs=[make_output("", [{"command": f"echo {step} >>NOTES.md"}]) for step in range(3)])
    environment = SandboxctlEnvironment(mounts=[str(repository)], apply=True, **OFFLINE)
    config = get_config_from_spec("default")["agent"] | {"step_limit": 2}
    agent = get_agent(model, environment, config, default_type="default")
    assert agent.run("Count")["exit_status"] == "LimitsExceeded"
    environment.cleanup()
    assert (repository / "NOTES.md").read_text() == "old\n"
    (saved,) = saved_in(repository)
    Manager().apply(saved.name)
    assert (repository / "NOTES.md").read_text() == "old\n0\n1\n"


def test_it_is_chosen_and_set_up_by_a_config(monkeypatch):
    monkeypatch.setenv("PASSED", "secret")
    kind = "sandboxctl.adapters.mini_swe_agent.SandboxctlEnvironment"
    config = {"environment_class": kind, "cwd": "/tmp", "env": {"N": 1}, "forward_env": ["PASSED"]}
    environment = get_environment(config | OFFLINE)
    reply = environment.execute({"command": "echo $N; echo $PASSED >&2; pwd; exit 3"})
    assert reply == {"output": "1\nsecret\n/tmp\n", "returncode": 3, "exception_info": ""}
    reply = environment.execute({"command": "sleep 300"}, timeout=0.1)
    assert (reply["returncode"], reply["exception_info"]) == (-1, "The command timed out after 0.1 s.")
    assert "secret" not in str(environment.serialize())
    environment.cleanup()


def test_the_swebench_runner_gives_each_instance_its_image(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (tmp_path / "set").mkdir()
    instance = {"instance_id": "a__b-1", "problem_statement": "Say who you are", "image_name": DEVCONTAINER}
    (tmp_path / "set/test.jsonl").write_text(json.dumps(instance))
    command = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; id -un; echo $PIPX_HOME"
    model = {"model_class": "deterministic", "model_name": "x", "outputs": [make_output("", [{"command": command}])]}
    (tmp_path / "model.yaml").write_text(json.dumps({"model": model, "environment": {"cwd": "/", "network": "none"}}))
    arguments = ["--subset", "set", "--split", "test", "-c", "swebench.yaml", "-c", "model.yaml", "-o", "out"]
    run(sys.executable, "-m", "sandboxctl.adapters.swebench", *arguments, cwd=tmp_path)
    assert (
        json.loads((tmp_path / "out/preds.json").read_text())["a__b-1"]["model_patch"] == "root\n/usr/local/py-utils\n"
    )
