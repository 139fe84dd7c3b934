import base64

import pytest
from e2b import TimeoutException
from e2b_code_interpreter import Sandbox
from smolagents import ChatMessage, CodeAgent, Model


@pytest.fixture(scope="module")
def box():
    with Sandbox.create(envs={"WORD": "outer"}) as made:
        yield made


def test_state_lasts_and_results_have_their_formats(box):
    box.run_code("import os, sys; from PIL import Image; x = 6")
    execution = box.run_code("print('out'); print('err', file=sys.stderr); display(Image.new('L', (1, 1))); x * 7")
    assert (execution.text, execution.logs.stdout, execution.logs.stderr) == ("42", ["out\n"], ["err\n"])
    assert base64.b64decode(execution.results[0].png).startswith(b"\x89PNG")
    assert box.run_code("1 / 0").error.name == "ZeroDivisionError"
    assert box.run_code("os.environ['WORD']", envs={"WORD": "inner"}).text == "'inner'"
    assert box.run_code("echo $WORD $(whoami)", language="bash").logs.stdout == ["outer user\n"]


def test_a_timeout_interrupts_and_a_dead_kernel_is_replaced(box):
    box.run_code("kept = 1")
    with pytest.raises(TimeoutException):
        box.run_code("while True: pass", timeout=1)
    assert box.run_code("kept").text == "1"
    assert box.run_code("import os; os._exit(1)").error.name == "DeadKernelError"
    assert box.run_code("1 + 1").text == "2"


def test_contexts_are_apart(box):
    context = box.create_code_context(cwd="/tmp")
    assert box.run_code("import os; own = os.getcwd(); own", context=context).text == "'/tmp'"
    assert box.run_code("own").error.name == "NameError"
    box.restart_code_context(context)
    assert box.run_code("own", context=context).error.name == "NameError"
    box.remove_code_context(context)
    assert len(box.list_code_contexts()) == 1


def test_smolagents_finishes_a_task():
    replies = ["import getpass\nwho = getpass.getuser()\nprint(6 * 7)", "final_answer(who)"]
    prompts = []

    class Scripted(Model):
        def generate(self, messages, **_):
            prompts.append(str(messages[-1].content))
            return ChatMessage("assistant", f"<code>{replies.pop(0)}</code>")

    with CodeAgent([], Scripted(), executor_type="e2b") as agent:
        assert agent.run("Say who you are.") == "user"
    assert "42" in prompts[1]
