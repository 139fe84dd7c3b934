"""Tasks in which the caller acts from outside, as a training loop does."""

import weakref
from typing import Self, Unpack

from . import _core
from ._eval import EpisodeOptions, with_terms
from ._manager import Manager
from ._sandbox import Sandbox
from ._values import HostPath, TrialResult


class Episode:
    """Sets a Harbor task up once, for a caller that acts in it, forks it, grades it and resets it.

    Its containers end with a `with` block, when this object is dropped, or when this process dies. After a call was
    interrupted, go on with `reset` or `rollback`.
    """

    def __init__(self, task: HostPath, *, manager: Manager | None = None, **options: Unpack[EpisodeOptions]) -> None:
        self._hold((manager or Manager())._native.open_task(with_terms(options) | {"task": task}))

    def _hold(self, native: _core.Episode) -> Self:
        self._native = native
        weakref.finalize(self, native.close)
        return self

    @property
    def instruction(self) -> str:
        """That of the current step."""
        return self._native.instruction()

    @property
    def is_over(self) -> bool:
        """Says whether the last step was graded."""
        return self._native.is_over()

    @property
    def sandbox(self) -> Sandbox:
        """The task's container, in which calls run as the task's user. `grade`, `rollback` and `reset` replace it."""
        return Sandbox._around(self._native.sandbox())

    def checkpoint(self) -> str:
        """Saves the files and the shells' state of all the task's services, and gives a label for them."""
        return self._native.checkpoint()

    def rollback(self, label: str) -> None:
        """Returns to a checkpoint of this episode, or to one that it had from its parent. No process comes along."""
        self._native.rollback(label)

    def reset(self) -> None:
        """Returns to the task's start, and forgets the checkpoints."""
        self._native.reset()

    def fork(self, count: int = 1, *, checkpoint: str = "") -> list[Self]:
        """Starts episodes from a checkpoint, or else from the state as it is now. They may outlive this one."""
        return [object.__new__(type(self))._hold(native) for native in self._native.fork(count, checkpoint)]

    def grade(self) -> TrialResult:
        """Runs the tests. That ends the episode, unless the task has a further step. To go on, grade a fork."""
        return self._native.grade()

    def close(self) -> None:
        """Removes the containers. A second call does nothing."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
