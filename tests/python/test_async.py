import asyncio

import pytest
from support import DEVCONTAINER, OFFLINE, exists

from sandboxctl import AsyncSandbox, Manager, UsageError, call_async


async def test_50_commands_that_each_sleep_a_second_overlap():
    # None goes on to its sleep until all 50 have begun, so any queue would make them time out.
    script = "touch /tmp/in/$0; until set -- /tmp/in/*; [ $# = 50 ]; do sleep 0.1; done; sleep 1; echo $0"
    async with AsyncSandbox(**OFFLINE) as box:
        await box.shell("mkdir /tmp/in")
        results = await asyncio.gather(*(box.exec(["sh", "-c", script, str(n)], timeout=60) for n in range(50)))
    assert [result.stdout for result in results] == [f"{n}\n" for n in range(50)]
    assert not exists(box.name)


async def test_cancelling_a_task_stops_its_command_or_its_wait():
    async with AsyncSandbox(**OFFLINE | {"image": DEVCONTAINER}) as box:
        process = await box.spawn(["cat"])
        tasks = [asyncio.create_task(call) for call in (process.wait(), process.read(wait=300), box.shell("sleep 300"))]
        await box.wait_for_command("pgrep -x sleep")
        for task in tasks:
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        assert not (await box.exec(["pgrep", "-x", "sleep"])).ok
        await process.write("still here")
        assert (await process.read(wait=30)).data == b"still here"


async def test_an_async_callback_gets_all_output_and_is_cancelled_with_its_call():
    seen, stuck = asyncio.Queue(), asyncio.Event()

    async def take(_, data):
        await seen.put(data)

    async def never_end(*_):
        stuck.set()
        await asyncio.Event().wait()

    async with AsyncSandbox(**OFFLINE) as box:
        await box.shell("printf one | tee note", on_output=take)
        await box.read_into("note", seen.put)
        assert [seen.get_nowait() for _ in range(seen.qsize())] == [b"one", b"one"]
        task = asyncio.create_task(box.shell("echo; sleep 300", on_output=never_end))
        await stuck.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        with pytest.raises(TypeError, match="AsyncSandbox"):
            box.sync.shell("echo lost", on_output=take)


async def test_a_cancelled_start_leaves_nothing():
    loop, created = asyncio.get_running_loop(), asyncio.Event()
    manager = Manager(on_event=lambda _, text: text.startswith("create") and loop.call_soon_threadsafe(created.set))
    box = AsyncSandbox(manager=manager, name=f"cancelled-{id(loop)}", init=["sleep 300"], **OFFLINE)
    start = asyncio.create_task(box.start())
    await created.wait()
    start.cancel()
    with pytest.raises(asyncio.CancelledError):
        await start
    assert f"cancelled-{id(loop)}" not in [one.name for one in await call_async(manager.list)]
    with pytest.raises(UsageError, match="has not started"):
        await box.shell("true")
