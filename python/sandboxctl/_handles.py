"""Objects that a sandbox gives or takes."""

import weakref
from collections.abc import Callable
from typing import Self

from . import _core
from ._values import Duration, Port, ProcessInfo, ProcessOutput, Result, Stream, TerminalSize


class CancelScope:
    """Lets any thread stop the calls that one thread makes inside a `with` block.

    A command then has the outcome `cancelled`, and a start, copy or wait raises `Cancelled`.
    """

    def __init__(self) -> None:
        self._native = _core.Scope()

    def cancel(self) -> None:
        """Stops the call that is under way, and those that follow."""
        self._native.cancel()

    def __enter__(self) -> Self:
        self._native.enter()
        return self

    def __exit__(self, *_: object) -> None:
        self._native.leave()


class Terminal(_core.Terminal):
    """The window that a command's pseudo-terminal follows. `type` becomes its TERM."""

    def __init__(self, rows: int = 24, columns: int = 80, type: str = "xterm") -> None:
        super().__init__(TerminalSize(rows, columns), type)

    def resize(self, size: TerminalSize) -> None:
        """May be called from any thread while the command runs."""
        super().resize(size)


class Forward:
    """Until it is closed or dropped, connections to `port.local` on 127.0.0.1 reach the sandbox's loopback."""

    port: Port

    def __init__(self, native: _core.Forward) -> None:
        self.port = native.port()
        self._close = weakref.finalize(self, native.close)

    def close(self) -> None:
        """Closes the port and its connections."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Process:
    """A handle to a background process, from `Sandbox.spawn`. The process outlives its handles."""

    id: int

    def __init__(self, native: _core.Process) -> None:
        self._native = native
        self.id = native.id()

    def info(self) -> ProcessInfo:
        """Says what it is, and whether it has ended."""
        return self._native.info()

    def read(self, offset: int = 0, wait: Duration = 0, stream: Stream = "stdout") -> ProcessOutput:
        """Gives the output from `offset`, waiting up to `wait` for some. The last 1 MiB is kept."""
        return self._native.read(offset, wait, stream)

    def write(self, data: str | bytes) -> None:
        """Returns once all of `data` is in its stdin."""
        self._native.write(data)

    def close_input(self) -> None:
        """Gives it end of file."""
        self._native.close_input()

    def resize(self, size: TerminalSize) -> None:
        """Changes its terminal's window."""
        self._native.resize(size)

    def signal(self, number: int) -> None:
        """Signals its group or, if it has a terminal, the terminal's foreground group."""
        self._native.signal(int(number))

    def wait(self, timeout: Duration = 300) -> Result | None:
        """Gives None if it still runs after `timeout`."""
        return self._native.wait(timeout)

    def attach(
        self,
        *,
        terminal: Terminal | None = None,
        input: str | bytes = b"",
        input_fd: int = -1,
        on_output: Callable[[Stream, bytes], object] | None = None,
    ) -> Result:
        """Draws its terminal again, and goes on as a `detachable` command does. Any other client is detached."""
        return self._native.attach({"terminal": terminal, "input": input, "input_fd": input_fd, "on_output": on_output})

    def remove(self) -> None:
        """Stops it and all that it started, if it still runs, and forgets it."""
        self._native.remove()
