import asyncio

from agents import RunConfig, Runner
from agents.extensions.sandbox import E2BSandboxClient, E2BSandboxClientOptions
from agents.sandbox import Manifest, SandboxAgent, SandboxRunConfig
from agents.sandbox.capabilities import Shell
from agents.sandbox.entries import File
from agents.testing import ScriptedModel, assistant_message, function_call


def test_the_openai_agents_sdk_finishes_a_task():
    command = function_call("exec_command", {"cmd": "echo $(($(cat number) * 7)) by $(whoami) in $PWD"}, call_id="1")
    model = ScriptedModel([[command], [assistant_message("done")]])
    manifest = Manifest(entries={"number": File(content=b"6")})
    agent = SandboxAgent(name="worker", model=model, default_manifest=manifest, capabilities=[Shell()])
    sandbox = SandboxRunConfig(client=E2BSandboxClient(), options=E2BSandboxClientOptions(sandbox_type="e2b"))
    result = asyncio.run(Runner.run(agent, "Multiply.", run_config=RunConfig(sandbox=sandbox, tracing_disabled=True)))
    assert result.final_output == "done"
    assert "42 by user in /workspace" in result.new_items[1].output
