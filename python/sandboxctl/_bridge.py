"""Evaluations for sandboxes, which never get the engine."""

import weakref
from collections.abc import Sequence
from typing import Self, Unpack

from . import _core
from ._manager import Manager
from ._spec import Spec, load_spec
from ._values import BridgeLink, CatalogTask, HostPath


class Bridge:
    """Serves the tasks of a catalog over HTTP, until the end of a `with` block or until this object is dropped.

    Args:
        catalog: A catalog file, or a folder of tasks for the defaults.
        jobs: Gets a folder for each job, and the audit log.
        folder: Keeps the tokens and the queue, for a later bridge to go on from. With none, they go with this one.
        callers: Each gets a token, and sees only its own jobs.
        port: On 127.0.0.1. Zero takes the one that the folder's last bridge had, or else a free one.
    """

    def __init__(
        self,
        catalog: HostPath,
        *,
        jobs: HostPath = "jobs",
        folder: HostPath | None = None,
        callers: Sequence[str] = ("default",),
        port: int = 0,
        manager: Manager | None = None,
    ) -> None:
        options = {"catalog": catalog, "jobs": jobs, "folder": folder, "callers": callers, "port": port}
        self._native = (manager or Manager())._native.bridge(options)
        weakref.finalize(self, self._native.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def link(self, caller: str = "") -> BridgeLink:
        """Gives its URL and a caller's token file. The default is the first caller."""
        return self._native.link(caller)

    def admit(self, caller: str = "", **spec: Unpack[Spec]) -> Spec:
        """Gives the spec with that link, as in `Sandbox(**bridge.admit(image=...))`, once its mounts are checked."""
        return self._native.admit(load_spec(**spec), caller)

    def close(self) -> None:
        """Ends the trials under way. All its containers are gone when this returns."""
        self._native.close()


def read_catalog(catalog: HostPath) -> list[CatalogTask]:
    """Checks a catalog and all its tasks, and gives them with their digests."""
    return _core.read_catalog(catalog)
