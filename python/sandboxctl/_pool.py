"""Sandboxes that are started ahead of need."""

import weakref
from typing import Self, Unpack

from ._manager import Manager
from ._sandbox import Sandbox
from ._spec import Spec, load_spec
from ._values import Duration, HostPath, PoolInfo


class Pool:
    """Keeps sandboxes ready, and returns once it is full. See `Spec` for the other keywords.

    Any `Sandbox` or `AsyncSandbox` with a matching spec takes one, in any process with the same state folder. Each is
    handed out once, and replaced in the background. Those that still wait go at the end of a `with` block, when this
    object is dropped, or when this process dies.

    Args:
        size: How many to keep ready.
        max_wait: One that nobody takes ends after this. The next matching start has it replaced.
        detached: The pool stays until it is drained. A spec has one such pool, so asking again resizes it.
        program: The `sandboxctl` that refills it. The default is the manager's.
    """

    def __init__(
        self,
        size: int = 4,
        *,
        max_wait: Duration = "12h",
        detached: bool = False,
        program: HostPath | None = None,
        manager: Manager | None = None,
        **spec: Unpack[Spec],
    ) -> None:
        options = {"size": size, "max_wait": max_wait, "detached": detached, "program": program}
        self._native = (manager or Manager())._native.pool(load_spec(**spec), options)
        weakref.finalize(self, self._native.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> Sandbox:
        """Gives a sandbox of the pool's spec. If none is ready, it starts one as usual."""
        return Sandbox._around(self._native.start())

    def fill(self) -> None:
        """Returns once the pool is full."""
        self._native.fill()

    def info(self) -> PoolInfo:
        """Gives its id, and how many are ready."""
        return self._native.info()

    def drain(self) -> None:
        """Removes the pool and the sandboxes that wait in it."""
        self._native.drain()

    def close(self) -> None:
        """Drains it, unless it is detached."""
        self._native.close()
