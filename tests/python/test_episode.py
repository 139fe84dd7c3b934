"""tests/system has the rules of episodes. These tests are of the Python classes."""

import sys

import pytest
from support import run
from tasks import containers, passes_if, write_task

from sandboxctl import Episode, Quotas, UsageError


def test_the_training_loop_learns_the_right_command(examples):
    first, _, last, best = run(sys.executable, examples / "training_loop.py").splitlines()
    assert float(first.split()[-1]) < float(last.split()[-1]) == 1
    assert best == "best action: 2"


def test_an_episode_is_graded_on_a_fork_and_goes_on(tmp_path):
    task = write_task(tmp_path / "stepwise", test=passes_if("[ -e done ]"))
    with Episode(task, quotas=Quotas(memory="1GiB")) as episode:
        start = episode.checkpoint()
        assert episode.fork()[0].grade().rewards == {"reward": 0}
        episode.sandbox.write_file("done", episode.instruction)
        assert (episode.grade().rewards, episode.is_over) == ({"reward": 1}, True)
        episode.rollback(start)
        assert not episode.sandbox.shell("ls done /tests").stdout
        episode.reset()
    assert containers("eval.episode=stepwise") == []
    with pytest.raises(UsageError, match="there is no task"):
        Episode(tmp_path / "absent")
