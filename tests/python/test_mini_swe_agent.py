import sys

from minisweagent.environments import get_environment
from support import OFFLINE, run


def test_a_real_agent_changes_a_mounted_repository(examples, repository):
    assert run(sys.executable, examples / "mini_agent.py", cwd=repository).endswith("written by agent\n")
    assert (repository / "NOTES.md").read_text() == "old\nwritten by agent\n"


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
