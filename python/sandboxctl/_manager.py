"""The engine, and the calls that need no running sandbox."""

import builtins
import functools
import importlib.metadata
import logging
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias, Unpack

from . import _core
from ._agent import AgentRun
from ._eval import EvalOptions, nested
from ._options import Selection
from ._spec import Spec, load_spec
from ._values import (
    AuditEntry,
    CachedImage,
    CheckpointInfo,
    Diff,
    Duration,
    EarlierRun,
    FetchedRef,
    Finding,
    HostPath,
    JobResult,
    Leftover,
    MergeResult,
    Policy,
    PoolInfo,
    SandboxInfo,
    SandboxSummary,
    StoredImage,
    TaskCheck,
)

EventLevel: TypeAlias = Literal["debug", "detail", "bars", "progress", "warning"]
Detail: TypeAlias = Literal["names", "counts", "patch"]

_LOG_LEVELS = {"debug": logging.DEBUG, "detail": logging.DEBUG, "progress": logging.INFO, "warning": logging.WARNING}


def _log_event(level: EventLevel, message: str) -> None:
    if message and level in _LOG_LEVELS:
        logging.getLogger("sandboxctl").log(_LOG_LEVELS[level], "%s", message)


@functools.cache
def _own_program() -> str | None:
    files = importlib.metadata.files("sandboxctl") or []
    return next((str(file.locate()) for file in files if file.name == "sandboxctl"), None)


class Manager:
    """The sandboxes of one engine. Give it to `Sandbox` to start one there.

    Args:
        engine: `local`, `unix://PATH`, `tcp://HOST`, `ssh://HOST` or `k8s://[CONTEXT][/NAMESPACE]`. The default is
            `$SANDBOXCTL_ENGINE`, else the one that docker uses, else `local`.
        state_dir: The default is `$SANDBOXCTL_STATE_DIR`, else `~/.local/state/sandboxctl`.
        on_event: Takes progress and warnings, which by default go to the logger `sandboxctl`.
        engine_timeout: The longest that the engine may be silent in a call.
        program: The `sandboxctl` that serves gateways and refills pools. The default is this package's.
    """

    def __init__(
        self,
        engine: str = "",
        *,
        state_dir: HostPath | None = None,
        on_event: Callable[[EventLevel, str], object] = _log_event,
        engine_timeout: Duration = 120,
        program: HostPath | None = None,
    ) -> None:
        options = {"engine": engine, "state_dir": state_dir, "on_event": on_event, "engine_timeout": engine_timeout}
        self._native = _core.Manager({**options, "program": program or _own_program()})

    def prepare(self, **spec: Unpack[Spec]) -> str:
        """Makes the prepared image that this spec starts from, unless it exists, and gives its name."""
        return self._native.prepare(load_spec(**spec))

    def pools(self) -> builtins.list[PoolInfo]:
        """Gives the pools of this state folder and engine, whoever owns them."""
        return self._native.pools()

    def refill_pool(self, id: str) -> None:
        """As `Pool.fill`, but it returns at once if another caller already waits to do the same."""
        self._native.refill_pool(id)

    def drain_pool(self, id: str) -> None:
        """As `Pool.drain`."""
        self._native.drain_pool(id)

    def prune_images(self, *, base: str = "", dry_run: bool = False) -> builtins.list[CachedImage]:
        """Removes the prepared and built images that no container uses, or only those made from `base`."""
        return self._native.prune_images({"base": base, "dry_run": dry_run})

    def pull_image(self, reference: str, *, platform: str = "") -> StoredImage:
        """Pulls an image into the local engine's store. This and the next four refuse any other engine."""
        return self._native.pull_image(reference, platform)

    def import_images(self, archive: HostPath, reference: str = "") -> builtins.list[StoredImage]:
        """Reads an archive of `docker save`, of the OCI's layout, or of a root file system."""
        return self._native.import_images(archive, reference)

    def images(self) -> builtins.list[StoredImage]:
        """Gives the images in the store."""
        return self._native.images()

    def remove_image(self, image: str) -> StoredImage:
        """Takes a reference or an id, and refuses to remove an image that a sandbox uses."""
        return self._native.remove_image(image)

    def gc_images(self) -> builtins.list[StoredImage]:
        """Removes the store's caches, and the images that have no name and that no sandbox uses."""
        return self._native.gc_images()

    def gc(
        self,
        *,
        dry_run: bool = False,
        saved: bool = False,
        older_than: Duration | None = None,
        folder: HostPath | None = None,
    ) -> builtins.list[Leftover]:
        """Removes what dead owners left, and gives it.

        Args:
            dry_run: Removes nothing.
            saved: Also drops the work of `saved` sandboxes. The next two narrow that, and need it.
            older_than: Only work that was saved at least this long ago.
            folder: Only sandboxes whose `cow` and `copy` mounts all lie in this folder.
        """
        return self._native.gc({"dry_run": dry_run, "saved": saved, "older_than": older_than, "folder": folder})

    def doctor(
        self, *, image: str = "", policy: Policy | HostPath | None = None, providers: Sequence[str] = ()
    ) -> builtins.list[Finding]:
        """Tries what sandboxes need of this machine and engine, and a policy's secrets and providers, for real."""
        return self._native.doctor({"image": image, "policy": policy, "providers": providers})

    def allow(
        self,
        name: str,
        *hosts: str,
        protocol: Literal["http", "tcp"] = "http",
        methods: Sequence[str] = (),
        paths: Sequence[str] = (),
    ) -> None:
        """Lets a sandbox under a policy reach each `HOST[:PORT]`. With no `methods`, that is by GET and HEAD."""
        self._native.allow(name, hosts, {"protocol": protocol, "methods": methods, "paths": paths})

    def deny(self, name: str, *hosts: str) -> None:
        """Keeps a sandbox under a policy from each `HOST[:PORT]`, and ends its connections there."""
        self._native.deny(name, hosts)

    def audit(self, name: str, *, denied_only: bool = False) -> builtins.list[AuditEntry]:
        """Gives the log of the latest sandbox of that name that ran under a policy. It outlasts the sandbox."""
        return self._native.audit(name, {"denied_only": denied_only})

    def read_audit(
        self, name: str, handler: Callable[[AuditEntry], object], *, denied_only: bool = False, follow: bool = False
    ) -> None:
        """Hands over the same entries one by one. With `follow` it waits for more, until the sandbox has ended."""
        self._native.read_audit(name, handler, {"denied_only": denied_only, "follow": follow})

    def serve_gateway(self, instance: str, on_ready: Callable[[], object]) -> None:
        """What the `sandboxctl` program does in the background for a sandbox under a policy, until that ends."""
        self._native.serve_gateway(instance, lambda _: on_ready())

    def start_agent(
        self,
        agent: str,
        *,
        prompt: str | None = None,
        model: str = "",
        arguments: Sequence[str] = (),
        continues: bool = False,
        allows_public_hosts: bool = False,
        **spec: Unpack[Spec],
    ) -> AgentRun:
        """Starts or resumes a sandbox for a built-in agent or an agent file, as `sandboxctl agent` does."""
        options = {"agent": agent, "prompt": prompt, "model": model, "arguments": arguments, "continues": continues}
        settings = {"spec": load_spec(**spec), "allows_public_hosts": allows_public_hosts}
        return AgentRun(self._native.start_agent({**options, **settings}))

    def find_earlier_run(self, agent: str, **spec: Unpack[Spec]) -> EarlierRun:
        """Gives what `start_agent` would go on with."""
        return self._native.find_earlier_run({"agent": agent, "spec": load_spec(**spec)})

    def evaluate(self, tasks: HostPath | None = None, **options: Unpack[EvalOptions]) -> JobResult:
        """Runs a Harbor task, or a folder of them. If this is interrupted, the same call resumes the job."""
        return self._native.evaluate(nested(tasks, options))

    def check_tasks(self, tasks: HostPath, **options: Unpack[EvalOptions]) -> builtins.list[TaskCheck]:
        """Reads the tasks as `evaluate` would, and starts nothing."""
        return self._native.check_tasks(nested(tasks, options))

    def list(self) -> builtins.list[SandboxSummary]:
        """Gives the sandboxes. This call and those below also cover one that no longer runs, or is `saved`."""
        return self._native.list()

    def inspect(self, name: str) -> SandboxInfo:
        """As `Sandbox.info`."""
        return self._native.inspect(name)

    def logs(self, name: str, service: str = "") -> str:
        """As `Sandbox.logs`, for the sandbox or one of its services."""
        return self._native.logs(name, service)

    def resume(self, name: str) -> None:
        """As `Sandbox.resume`. `Sandbox.attach` then gives a handle."""
        self._native.resume(name)

    def checkpoints(self, name: str) -> builtins.list[CheckpointInfo]:
        """As `Sandbox.checkpoints`."""
        return self._native.checkpoints(name)

    def remove_checkpoints(self, name: str, *labels: str) -> None:
        """As `Sandbox.remove_checkpoints`."""
        self._native.remove_checkpoints(name, labels)

    def diff(self, name: str, *, detail: Detail = "patch", since: str = "", **select: Unpack[Selection]) -> Diff:
        """As `Sandbox.diff`. `NAME@LABEL` is the unapplied work of a stopped sandbox's checkpoint, also for `apply`."""
        return self._native.diff(name, {"select": select, "detail": detail, "since": since})

    def apply(
        self, name: str, *, force: bool = False, dry_run: bool = False, undo: bool = False, **select: Unpack[Selection]
    ) -> Diff:
        """As `Sandbox.apply`."""
        return self._native.apply(name, {"select": select, "force": force, "dry_run": dry_run, "undo": undo})

    def fetch(self, name: str) -> builtins.list[FetchedRef]:
        """As `Sandbox.fetch`."""
        return self._native.fetch(name)

    def merge(self, name: str, *, branch: str = "") -> MergeResult:
        """As `Sandbox.merge`."""
        return self._native.merge(name, {"branch": branch})

    def export_work(self, name: str, folder: HostPath) -> Diff:
        """As `Sandbox.export_work`."""
        return self._native.export_work(name, folder)

    def stop(self, name: str, *, force: bool = False) -> None:
        """As `Sandbox.stop`."""
        self._native.stop(name, {"force": force})
