"""One job for each adapter on the local engine, or on the cluster that `ctest --preset cluster` names."""

import json
import sys

import pytest
from inspect_ai.log import read_eval_log
from support import DEBIAN, DEVCONTAINER, ON_CLUSTER, TOOLS, run
from tasks import passes_if, write_task


@pytest.fixture(autouse=True, scope="module")
def _no_docker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    with pytest.MonkeyPatch.context() as patch:
        if not ON_CLUSTER:
            patch.setenv("SANDBOXCTL_ENGINE", f"local://{folder}/store")
            run("bash", "-o", "pipefail", "-c", f"docker save {DEBIAN} {DEVCONTAINER} | sandboxctl image import -")
        patch.setenv("DOCKER_HOST", f"unix://{folder}/missing.sock")
        yield


def test_inspect(examples):
    run("inspect", "eval", "inspect_task.py", "--display", "plain", cwd=examples)
    log = read_eval_log(next(examples.glob("logs/*.eval")))
    assert log.status == "success", log.error
    assert log.samples[0].output.completion == "hello from agent\n"


def test_harbor(tmp_path):
    task = write_task(tmp_path / "task", solve="echo yes >solved", test=passes_if("[ -s solved ]"))
    environment = "sandboxctl.adapters.harbor:SandboxctlEnvironment"
    run("harbor", "run", "--path", task, "--agent", "oracle", "--env", environment, cwd=tmp_path)
    (result,) = tmp_path.glob("jobs/*/*/result.json")
    trial = json.loads(result.read_text())
    assert trial["exception_info"] is None, trial["exception_info"]["exception_traceback"]
    assert trial["verifier_result"]["rewards"] == {"reward": 1}


def test_swerex(examples):
    assert run(sys.executable, examples / "swerex_session.py") == "hello from agent\n"


def test_mini_swe_agent(examples, repository):
    run(sys.executable, examples / "mini_agent.py", cwd=repository)
    assert (repository / "NOTES.md").read_text() == "old\nwritten by agent\n"


def test_microbots(repository):
    script = f"""
from sandboxctl.adapters.microbots import SandboxctlEnvironment
environment = SandboxctlEnvironment("{repository}", image="{DEBIAN}")
assert environment.execute("id -un >>/workdir/repository/NOTES.md").return_code == 0
environment.sandbox.apply()
environment.stop()"""
    run(TOOLS / "microbots/bin/python", "-c", script, cwd=repository)
    assert (repository / "NOTES.md").read_text() == "old\nagent\n"


def test_mcp(examples, repository):
    assert "+written by agent\n" in run(sys.executable, examples / "mcp_client.py", cwd=repository)
