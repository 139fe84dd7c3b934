"""A running sandbox."""

import builtins
import weakref
from collections.abc import Callable, Sequence
from typing import Protocol, Self, Unpack

from . import _core
from ._handles import Forward, Process
from ._manager import Detail, Manager
from ._options import CopyOptions, ExecOptions, FileOptions, ProcessOptions, Selection, ShellOptions
from ._spec import Spec, load_spec
from ._values import (
    CheckpointInfo,
    Diff,
    Duration,
    FetchedRef,
    FileInfo,
    HostPath,
    MergeResult,
    Port,
    ProcessInfo,
    Result,
    RollbackResult,
    SandboxInfo,
    SavedWork,
    Size,
    Skill,
    Tool,
)


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class HasProcessId(Protocol):
    id: int


class Sandbox:
    """Starts a sandbox, and returns once it takes commands. See `Spec` for the keywords.

    It ends with a `with` block, when this object is dropped, or when this process dies, unless it is detached.
    Unapplied work then stays as a `saved` sandbox, which `Manager` reaches by name. Any number of threads may call it
    at once.
    """

    name: str

    def __init__(self, *, manager: Manager | None = None, **spec: Unpack[Spec]) -> None:
        self._hold((manager or Manager())._native.start(load_spec(**spec)))

    @classmethod
    def attach(cls, name: str, *, manager: Manager | None = None) -> Self:
        """Gives a handle to a running sandbox. Closing it leaves the sandbox running."""
        return cls._around((manager or Manager())._native.attach(name))

    @classmethod
    def _around(cls, native: _core.Sandbox) -> Self:
        box = cls.__new__(cls)
        box._hold(native)
        return box

    def _hold(self, native: _core.Sandbox) -> None:
        self._native = native
        self.name = native.name()
        weakref.finalize(self, native.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Sandbox {getattr(self, 'name', 'that did not start')}>"

    def info(self) -> SandboxInfo:
        """Gives its state, mounts, ports, tools and more."""
        return self._native.info()

    def logs(self) -> str:
        """Gives what the server, and the image's entrypoint if it runs, have written."""
        return self._native.logs()

    def service(self, name: str) -> Self:
        """Gives a handle to one of its Compose services. Programs run as the service's user, and shells as root."""
        return self._around(self._native.service(name))

    def shell(self, line: str, **options: Unpack[ShellOptions]) -> Result:
        """Runs `line` in a persistent bash, which keeps its variables, functions, options and folder."""
        return self._native.shell(line, options)

    def exec(self, argv: Sequence[str], **options: Unpack[ExecOptions]) -> Result:
        """Runs a program with no shell and no state."""
        return self._native.exec(argv, options)

    def close_session(self, session: str) -> None:
        """Ends a session's shell, cancels its commands and forgets its state."""
        self._native.close_session(session)

    def spawn(self, argv: Sequence[str], **options: Unpack[ProcessOptions]) -> Process:
        """Starts a program in the background."""
        return Process(self._native.spawn(argv, options))

    def process(self, id: int) -> Process:
        """Gives a handle to a background process."""
        return Process(self._native.process(id))

    def processes(self) -> builtins.list[ProcessInfo]:
        """Lists the background processes."""
        return self._native.processes()

    def wait_for_port(self, port: int, *, timeout: Duration = 60, process: HasProcessId | None = None) -> None:
        """Waits until `port` on the sandbox's loopback takes a connection.

        Raises `NotReady`, with the logs, after `timeout` or as soon as `process` has failed.
        """
        self._native.wait_for_port(port, self._waiting(timeout, process))

    def wait_for_http(
        self, port: int, path: str = "/", *, timeout: Duration = 60, process: HasProcessId | None = None
    ) -> None:
        """As `wait_for_port`, until a GET gives a status from 200 to 399."""
        self._native.wait_for_http(port, path, self._waiting(timeout, process))

    def wait_for_file(self, path: str, *, timeout: Duration = 60, process: HasProcessId | None = None) -> None:
        """As `wait_for_port`, until the agent can see `path`."""
        self._native.wait_for_file(path, self._waiting(timeout, process))

    def wait_for_command(self, line: str, *, timeout: Duration = 60, process: HasProcessId | None = None) -> None:
        """As `wait_for_port`, until `line` succeeds in a fresh bash."""
        self._native.wait_for_command(line, self._waiting(timeout, process))

    def _waiting(self, timeout: Duration, process: HasProcessId | None) -> dict[str, object]:
        return {"timeout": timeout, "process": None if process is None else self._native.process(process.id)}

    def read_file(self, path: str, *, max_size: Size = "256MiB", **options: Unpack[FileOptions]) -> str:
        """Gives a UTF-8 file's text, with its line endings as they are. Raises `UnicodeDecodeError`."""
        return self.read_bytes(path, max_size=max_size, **options).decode()

    def read_bytes(self, path: str, *, max_size: Size = "256MiB", **options: Unpack[FileOptions]) -> bytes:
        """Gives a file's content. One that is larger than `max_size` is refused."""
        return self._native.read_bytes(path, {**options, "max_size": max_size})

    def read_into(self, path: str, write: Callable[[bytes], object] | Writable, **options: Unpack[FileOptions]) -> None:
        """Passes a file of any size to `write`, piece by piece. That may also be an open binary file."""
        self._native.read_into(path, getattr(write, "write", write), options)

    def write_file(
        self, path: str, content: str | bytes | Readable, *, mode: int | None = None, **options: Unpack[FileOptions]
    ) -> None:
        """Replaces a file atomically, and makes its parents. `content` may be an open binary file.

        By default a file keeps its mode, and a new one gets 0o644.
        """
        if hasattr(content, "read"):
            self._native.write_from(path, content.read, {**options, "mode": mode})
        else:
            self._native.write_bytes(path, content, {**options, "mode": mode})

    def stat(self, path: str, **options: Unpack[FileOptions]) -> FileInfo:
        """Describes a file, or a symlink itself."""
        return self._native.stat(path, options)

    def list(self, path: str = ".", **options: Unpack[FileOptions]) -> builtins.list[FileInfo]:
        """Gives a folder's entries, sorted by name."""
        return self._native.list(path, options)

    def remove(self, path: str, *, recursive: bool = False, **options: Unpack[FileOptions]) -> None:
        """Removes a file, a link or a folder."""
        self._native.remove(path, {**options, "recursive": recursive})

    def copy_in(self, host: HostPath, guest: str, **options: Unpack[CopyOptions]) -> None:
        """Copies a file, link or folder in by the rules of `docker cp`. It becomes the agent's."""
        self._native.copy_in(host, guest, options)

    def copy_out(self, guest: str, host: HostPath, **options: Unpack[CopyOptions]) -> None:
        """Copies out. Devices and links that lead out are refused, once all else is in place."""
        self._native.copy_out(guest, host, options)

    def forward(self, guest: int, local: int = 0) -> Forward:
        """Opens a port on the host's 127.0.0.1 that leads to `guest`, with any network. 0 picks a free one."""
        return Forward(self._native.forward(Port(guest, local)))

    def diff(self, *, detail: Detail = "patch", since: str = "", **select: Unpack[Selection]) -> Diff:
        """Gives what the agent changed in the `cow` and `copy` mounts, and has not been applied.

        With the label of a checkpoint in `since`, the changes count from there, whatever has been applied.
        """
        return self._native.diff({"select": select, "detail": detail, "since": since})

    def apply(
        self, *, force: bool = False, dry_run: bool = False, undo: bool = False, **select: Unpack[Selection]
    ) -> Diff:
        """Writes just what `diff` gives to the host. Unless forced, a conflict raises and nothing is written.

        With `undo` it reverses the last apply. `Manager.apply` can do that after the sandbox has gone.
        """
        return self._native.apply({"select": select, "force": force, "dry_run": dry_run, "undo": undo})

    def fetch(self) -> builtins.list[FetchedRef]:
        """Brings the agent's new commits into the user's repository, under `refs/sandboxctl/NAME/`."""
        return self._native.fetch()

    def merge(self, *, branch: str = "") -> MergeResult:
        """Lands the agent's commits on the user's current branch, or on `branch`, with its uncommitted changes on top.

        A conflict raises, and leaves the branch and the files as they were.
        """
        return self._native.merge({"branch": branch})

    def export_work(self, folder: HostPath) -> Diff:
        """Writes the changed files, their patch and a bundle of new commits into a new folder, and gives the changes.

        It needs nothing of the mounted folder.
        """
        return self._native.export_work(folder)

    def save_work(self) -> SavedWork:
        """Writes the work as a patch and bundles into the state folder."""
        return self._native.save_work()

    def snapshot(self, reference: str) -> str:
        """Makes an image of the files, with its VOLUMEs and all mounts but `ro` ones, and gives its id."""
        return self._native.snapshot(reference)

    def checkpoint(self, label: str = "", *, workspace: bool = False) -> str:
        """Saves the files and the shells' state at one instant, and gives the label. It saves no memory.

        With `workspace` it takes only the `cow` and `copy` mounts, which is quick on every engine.
        """
        return self._native.checkpoint(label, {"workspace": workspace})

    def checkpoints(self) -> builtins.list[CheckpointInfo]:
        """Lists the checkpoints, with the oldest first."""
        return self._native.checkpoints()

    def remove_checkpoints(self, *labels: str) -> None:
        """Removes checkpoints, with any work that only they hold."""
        self._native.remove_checkpoints(labels)

    def rollback(self, label: str = "") -> RollbackResult:
        """Returns to a checkpoint, by default the latest that you took, and ends the processes.

        It first checkpoints what it replaces. The name, the policy, the ports and this object stay.
        """
        return self._native.rollback(label)

    def fork(
        self, count: int = 1, *, checkpoint: str = "", name: str = "", durable: bool = False
    ) -> builtins.list[Self]:
        """Starts sandboxes with this one's files, unapplied changes and shell state, and none of its processes.

        They start from `checkpoint`, if one is named. Several get `-1`, `-2` and so on after a `name`.
        """
        options = {"durable": durable, "checkpoint": checkpoint, "name": name}
        return [self._around(native) for native in self._native.fork(count, options)]

    def pause(self) -> None:
        """Stops the processes and the clocks of the time limits. Commands raise until `resume`."""
        self._native.pause()

    def resume(self) -> None:
        """Ends a pause. It also brings back a detached, durable sandbox that has ended, with a new ttl."""
        self._native.resume()

    def extend(self, more: Duration) -> None:
        """Adds to the time that the ttl has left."""
        self._native.extend(more)

    def install_tool(self, tool: Tool | str) -> None:
        """Installs, verifies and sets up a tool here and now, over this sandbox's own network."""
        self._native.install_tool(tool)

    def uninstall_tool(self, name: str) -> None:
        """Runs a tool's uninstall commands, and removes its files."""
        self._native.uninstall_tool(name)

    def skills(self) -> builtins.list[Skill]:
        """Lists the SKILL.md files in the mounts."""
        return self._native.skills()

    def detach(self) -> None:
        """Lets the sandbox outlive this object and this process."""
        self._native.detach()

    def stop(self, *, force: bool = False) -> None:
        """Removes the sandbox. Unless forced, unapplied changes or unfetched commits raise `UsageError`."""
        self._native.stop({"force": force})

    def close(self) -> None:
        """Ends the sandbox, unless it is detached or only attached. Unapplied work is saved, with a logged warning."""
        self._native.close()
