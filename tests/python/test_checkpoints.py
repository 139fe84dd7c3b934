import sys

import pytest
from support import DEBIAN, run

from sandboxctl import AsyncSandbox, Error, Manager, Sandbox, Terminal


def test_the_best_of_n_example_applies_the_winner(examples, repository):
    printed = run(sys.executable, examples / "best_of_n.py", cwd=repository)
    assert printed.splitlines() == ["scores: 1 3 2", "applied: stats.py"]
    assert "if values else 0" in (repository / "stats.py").read_text()


async def test_checkpoints_rollbacks_and_forks_can_be_awaited(repository):
    async with AsyncSandbox(image=DEBIAN, network="none", mounts=[str(repository)], discard_work=True) as box:
        await box.shell("echo one >NOTES.md")
        assert await box.checkpoint("a") == "a"
        await box.shell("echo two >NOTES.md")
        assert "-one\n+two" in str(await box.diff(since="a"))
        (repository / "users").write_text("")
        result = await box.rollback("a")
        assert (result.label, result.changed_on_host) == ("a", [repository / "users"])
        (fork,) = await box.fork(checkpoint=result.undo, name=f"{box.name}-x")
        assert await fork.read_file("NOTES.md") == "two\n"
        await fork.close()
        await box.remove_checkpoints("a")
        assert [(one.label, one.automatic) for one in Manager().checkpoints(box.name)] == [(result.undo, True)]


def test_a_pause_and_a_terminal_that_outlasts_its_call():
    def hang_up(*_):
        raise InterruptedError

    with Sandbox(image=DEBIAN, network="none", ttl=600) as box:
        with pytest.raises(InterruptedError):
            box.shell("echo asks; read word; echo got $word", terminal=Terminal(), detachable=True, on_output=hang_up)
        box.pause()
        with pytest.raises(Error, match="is paused"):
            box.shell("true")
        Manager().resume(box.name)
        box.extend("1h")
        (process,) = box.processes()
        assert process.has_terminal
        assert box.process(process.id).attach(input="this\r").stdout.split() == ["asks", "this", "got", "this"]
