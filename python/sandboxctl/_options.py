"""The keywords that several calls share."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict

from ._handles import Terminal
from ._values import Duration, Size, Stream, TerminalSize


class CommandOptions(TypedDict, total=False):
    """Keywords of both `Sandbox.shell` and `Sandbox.exec`."""

    timeout: Duration | None
    """300 s by default, and None is no limit. It includes waiting behind the session's other commands."""
    input: str | bytes
    """The command's stdin: this, then all that can be read from `input_fd`, then end of file."""
    input_fd: int
    on_output: Callable[[Stream, bytes], object] | None
    """Takes output as it comes, in place of the result. If it raises, the command is stopped."""
    max_output: Size
    """The most that is collected of each stream: 16 MiB by default."""
    terminal: Terminal | None
    """Runs it on a pseudo-terminal. A shell line then runs in a copy of the session."""
    sensitive: bool
    """Keeps the command's text out of the logs."""
    detachable: bool
    """With a terminal, it outlasts this call. Cancelling the call only detaches, and `Process.attach` returns to it."""


class ShellOptions(CommandOptions, total=False):
    """Keywords of `Sandbox.shell`."""

    session: str
    """Sessions run side by side, and are made on first use."""


class ExecOptions(CommandOptions, total=False):
    """Keywords of `Sandbox.exec`."""

    user: str
    """A name, a uid or `user:group`. The default is the agent."""
    cwd: str
    """A relative path counts from the sandbox's working folder."""
    env: Mapping[str, str]
    """Added to the sandbox's environment."""


class ProcessOptions(TypedDict, total=False):
    """Keywords of `Sandbox.spawn`. See `ExecOptions`."""

    timeout: Duration | None
    """No limit by default."""
    user: str
    cwd: str
    env: Mapping[str, str]
    terminal: TerminalSize | None
    sensitive: bool


class FileOptions(TypedDict, total=False):
    """Keywords of the file calls. A relative path counts from the sandbox's working folder, and `~` is the home."""

    user: str
    """Whose rights the call has. For any user but the agent, a link that the agent could have made is refused."""
    trust_links: bool
    """Follows such a link all the same, so the agent can steer the call to any file of that user's."""


class CopyOptions(TypedDict, total=False):
    """Keywords of `Sandbox.copy_in` and `Sandbox.copy_out`."""

    follow_link: bool
    """If the source is a link, copies what it leads to."""
    max_size: Size
    """For `copy_out`: the most that all files together may hold, 16 GiB by default."""
    on_progress: Callable[[int, int], object] | None
    """Takes the bytes done and the bytes in all."""


class Selection(TypedDict, total=False):
    """Which changes `diff` and `apply` are about."""

    paths: Sequence[str]
    """Files and folders, as in `Change.path`. The default is all."""
    all: bool
    """Also what ignore rules name."""
    max_size: Size
    """The most that the changed files together may hold: 16 GiB by default."""
