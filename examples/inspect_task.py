"""An Inspect AI task whose bash tool runs in a sandbox, with a scripted model so that it needs no key.

usage: inspect eval inspect_task.py
"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash


def scripted(messages: list[ChatMessage], *_: object) -> ModelOutput:
    if messages[-1].role == "tool":
        output = ModelOutput.from_content("mockllm", messages[-1].text)
    else:
        output = ModelOutput.for_tool_call("mockllm", "bash", {"command": "echo $(cat note.txt) from $(id -un)"})
    output.usage = ModelUsage()
    return output


@task
def read_the_note() -> Task:
    return Task(
        dataset=[Sample("What does note.txt say?", target="hello from agent", files={"note.txt": "hello"})],
        solver=[use_tools(bash()), generate()],
        scorer=includes(),
        model=get_model("mockllm/model", custom_outputs=scripted),
        sandbox=("sandboxctl", "sandbox.yaml"),
    )
