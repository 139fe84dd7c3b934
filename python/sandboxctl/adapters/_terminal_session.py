"""A bash on a terminal, read by its prompt.

SWE-ReX's sessions are not our persistent shell: a command that times out goes on, and can then be typed at
or interrupted.
"""

import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from .. import AsyncProcess, AsyncSandbox, TerminalSize

_MOST_OUTPUT = 16 << 20
_LONGEST_MATCH = 64 << 10
_ESCAPE_SEQUENCE = re.compile(r"\x1b[@-_][0-?]*[ -/]*[@-~]")


@dataclass(frozen=True)
class Reply:
    output: str
    status: int | None = None
    """None unless the prompt came."""
    matched: str = ""


def _quoted(command: str) -> str:
    """One word with no control character in it, on lines short enough for a terminal."""
    data = command.encode()
    pieces = (data[at : at + 512] for at in range(0, len(data) + 1, 512))
    return "\\\n".join("$'" + "".join(f"\\x{byte:02x}" for byte in piece) + "'" for piece in pieces)


class TerminalSession:
    def __init__(self, process: AsyncProcess) -> None:
        self._process = process
        self._mark = secrets.token_hex(8)
        self._serial = 0
        self._offset = 0
        self._unread = bytearray()

    @classmethod
    async def open(cls, box: AsyncSandbox) -> Self:
        argv = ["bash", "--norc", "--noprofile", "--noediting", "+H", "+o", "history", "-i"]
        session = cls(await box.spawn(argv, terminal=TerminalSize(24, 200)))
        # The prompt holds the command's number and status. It is set again around each, in case that changes it.
        await session.type(
            "stty -echo; __prompt() { local status=$?; unset PROMPT_COMMAND; "
            f"PS0= PS2= PS1={session._mark}:$1':$?:'; return $status; }}\n"
        )
        await session.run(":", timeout=30)
        return session

    async def close(self) -> None:
        await self._process.remove()

    async def type(self, keys: str) -> None:
        await self._process.write(keys)

    async def run(self, command: str, timeout: float | None, expect: Sequence[str] = ()) -> Reply:
        """Waits for this command's own prompt, and passes over those of earlier ones."""
        self._serial += 1
        prompt = f"__prompt {self._serial} && :"
        await self.type(f"{prompt}; eval {_quoted(command)}; {prompt}\n")
        return await self._read_until(str(self._serial), expect, timeout)

    async def read(self, timeout: float | None, expect: Sequence[str] = ()) -> Reply:
        """Waits for any prompt."""
        return await self._read_until(r"\d+", expect, timeout)

    async def _read_until(self, serial: str, expect: Sequence[str], timeout: float | None) -> Reply:
        """Raises TimeoutError, which leaves the output for the next call, or EOFError."""
        prompt = re.compile(rf"{self._mark}:{serial}:(\d{{1,3}}):".encode())
        patterns = [prompt, *(re.compile(text.encode(), re.DOTALL) for text in expect)]
        deadline = time.monotonic() + (timeout if timeout is not None else 1e7)
        start = 0
        while not (found := [match for pattern in patterns if (match := pattern.search(self._unread, start))]):
            if time.monotonic() > deadline:
                raise TimeoutError
            del self._unread[:-_MOST_OUTPUT]
            start = max(0, len(self._unread) - _LONGEST_MATCH)
            piece = await self._process.read(self._offset, wait=max(0, deadline - time.monotonic()))
            if piece.finished and not piece.data:
                raise EOFError(self._take(len(self._unread), len(self._unread)))
            if piece.offset > self._offset:
                self._unread += b"\n[%d bytes were dropped]\n" % (piece.offset - self._offset)
            self._unread += piece.data
            self._offset = piece.next_offset
        first = min(found, key=lambda match: match.start())
        status, matched = (int(first[1]), "") if first.re is prompt else (None, first.re.pattern.decode())
        return Reply(self._take(first.start(), first.end()), status, matched)

    def _take(self, upto: int, through: int) -> str:
        text = self._unread[:upto].decode(errors="backslashreplace")
        del self._unread[:through]
        return _ESCAPE_SEQUENCE.sub("", re.sub(rf"{self._mark}:\d+:\d+:", "", text)).replace("\r\n", "\n")
