"""Uses `sandboxctl serve` through E2B's SDK for the benchmark, which reads a line `NUMBER KEY` for each sample.

usage: e2b_client.py time
       e2b_client.py load COUNT PID     gives the memory of the server's process, with a stream open to each sandbox
"""

import asyncio
import re
import sys
import time
from pathlib import Path

from e2b import AsyncCommandHandle, AsyncSandbox, Sandbox


def take_times() -> None:
    # The first use loads and connects the SDK.
    with Sandbox.create() as first:
        first.commands.run("true")
        for _ in range(20):
            began = time.perf_counter()
            first.commands.run("true")
            print((time.perf_counter() - began) * 1000, "command")
        began = time.perf_counter()
        with Sandbox.create() as box:
            box.commands.run("true")
            print((time.perf_counter() - began) * 1000, "create")


async def hold_streams(count: int, server: str) -> None:
    turns = asyncio.Semaphore(8)

    async def open_one() -> tuple[AsyncSandbox, AsyncCommandHandle[str]]:
        async with turns:
            box = await AsyncSandbox.create(timeout=3600)
            return box, await box.commands.run("head -n 1", background=True, stdin=True, timeout=0)

    async def close_one(box: AsyncSandbox, command: AsyncCommandHandle[str]) -> None:
        async with turns:
            await command.send_stdin("alive\n")
            if (await command.wait()).stdout != "alive\n":
                raise RuntimeError("a stream has lost its output")
            await box.kill()

    opened = await asyncio.gather(*(open_one() for _ in range(count)))
    await asyncio.gather(*(close_one(*pair) for pair in opened))
    print(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server}/status").read_text())[0], "KiB")


if __name__ == "__main__":
    if sys.argv[1] == "time":
        take_times()
    else:
        asyncio.run(hold_streams(int(sys.argv[2]), sys.argv[3]))
