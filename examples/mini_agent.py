"""mini-swe-agent adds a line to NOTES.md in this folder, with a scripted model so that it needs no key."""

from minisweagent.agents import get_agent
from minisweagent.config import get_config_from_spec
from minisweagent.models.test_models import DeterministicModel, make_output

from sandboxctl.adapters.mini_swe_agent import SandboxctlEnvironment

commands = ["echo written by $(id -un) >>NOTES.md", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; tail -1 NOTES.md"]
model = DeterministicModel(outputs=[make_output("", [{"command": command}]) for command in commands])
environment = SandboxctlEnvironment(image="ubuntu:24.04", mounts=["."], network="none", apply=True)
agent = get_agent(model, environment, get_config_from_spec("default")["agent"], default_type="default")
print(agent.run("Sign NOTES.md")["submission"], end="")
