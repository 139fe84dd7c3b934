"""The same API for asyncio. Each call waits on a thread of its own, so that none queues behind another."""

import asyncio
import builtins
import contextlib
import contextvars
import copy
import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack

from ._episode import Episode
from ._errors import UsageError
from ._eval import EpisodeOptions
from ._handles import CancelScope, Process
from ._manager import Manager
from ._options import ProcessOptions
from ._sandbox import Sandbox
from ._spec import Spec
from ._values import HostPath

P = ParamSpec("P")
R = TypeVar("R")
Blocking = TypeVar("Blocking")
Closable = TypeVar("Closable", bound=Sandbox | Episode)


class _Callbacks:
    """Lets a blocking call's thread wait for callbacks that must run on the event loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._task: asyncio.Task[object] | None = None
        self._is_cancelled = False

    def adapt(self, given: Any) -> Any:
        if not callable(given) or isinstance(given, type):
            return given

        def call(*args: object) -> object:
            result = given(*args)
            if inspect.isawaitable(result):
                return asyncio.run_coroutine_threadsafe(self._finish(result), self._loop).result()
            return result

        return call

    async def _finish(self, result: Awaitable[object]) -> object:
        self._task = asyncio.ensure_future(result)
        if self._is_cancelled:
            self._task.cancel()
        return await self._task

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._task:
            self._task.cancel()


async def call_async(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Awaits any blocking call of this package, such as a `Manager`'s.

    If the task is cancelled, the call is stopped, and `CancelledError` comes once it has ended. A callback may be
    a coroutine function, which then runs on the event loop.
    """
    scope = CancelScope()
    callbacks = _Callbacks()
    adapted = functools.partial(
        function, *map(callbacks.adapt, args), **{name: callbacks.adapt(value) for name, value in kwargs.items()}
    )

    def work() -> R:
        with scope:
            return adapted()

    thread = ThreadPoolExecutor(1, "sandboxctl")
    done = asyncio.get_running_loop().run_in_executor(thread, contextvars.copy_context().run, work)
    thread.shutdown(wait=False)
    try:
        await asyncio.wait([done])
    except asyncio.CancelledError:
        scope.cancel()
        callbacks.cancel()
        while not done.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([done])
        done.exception()  # or asyncio would log it as never seen
        raise
    return done.result()


class _Wrapper(Generic[Blocking]):
    _blocking: Blocking | None = None

    @property
    def sync(self) -> Blocking:
        """The blocking object behind this one."""
        if self._blocking is None:
            raise UsageError("invalid_argument", "the sandbox has not started", "use 'async with', or await start()")
        return self._blocking


def _awaitable(
    method: Callable[Concatenate[Blocking, P], R],
) -> Callable[Concatenate[_Wrapper[Blocking], P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: _Wrapper[Blocking], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await call_async(method, self.sync, *args, **kwargs)

    return call


class AsyncProcess(_Wrapper[Process]):
    """A `Process` whose methods are awaited."""

    id: int

    def __init__(self, process: Process) -> None:
        self._blocking = process
        self.id = process.id

    info = _awaitable(Process.info)
    read = _awaitable(Process.read)
    write = _awaitable(Process.write)
    close_input = _awaitable(Process.close_input)
    resize = _awaitable(Process.resize)
    signal = _awaitable(Process.signal)
    wait = _awaitable(Process.wait)
    attach = _awaitable(Process.attach)
    remove = _awaitable(Process.remove)


class _Startable(_Wrapper[Closable]):
    _start: Callable[[], Closable]

    async def start(self) -> Self:
        """Starts it, unless it has started, and gives this object."""
        if self._blocking is None:
            self._blocking = await call_async(self._start)
        return self

    async def __aenter__(self) -> Self:
        return await self.start()

    async def __aexit__(self, *_: object) -> None:
        await call_async(self.sync.close)


class AsyncSandbox(_Startable[Sandbox]):
    """A `Sandbox` whose methods are awaited. It starts in `async with`, or at `start`.

    Cancelling a task stops its command. An `async` callback runs on the event loop, and any other on another thread.
    """

    def __init__(self, *, manager: Manager | None = None, **spec: Unpack[Spec]) -> None:
        self._start = functools.partial(Sandbox, manager=manager, **spec)

    @classmethod
    def _around(cls, box: Sandbox) -> Self:
        wrapper = cls()
        wrapper._blocking = box
        return wrapper

    @classmethod
    async def attach(cls, name: str, *, manager: Manager | None = None) -> Self:
        """As `Sandbox.attach`."""
        return cls._around(await call_async(Sandbox.attach, name, manager=manager))

    @property
    def name(self) -> str:
        """The sandbox's name."""
        return self.sync.name

    async def spawn(self, argv: Sequence[str], **options: Unpack[ProcessOptions]) -> AsyncProcess:
        """As `Sandbox.spawn`."""
        return AsyncProcess(await call_async(self.sync.spawn, argv, **options))

    def process(self, id: int) -> AsyncProcess:
        """As `Sandbox.process`."""
        return AsyncProcess(self.sync.process(id))

    async def service(self, name: str) -> Self:
        """As `Sandbox.service`."""
        return self._around(await call_async(self.sync.service, name))

    async def fork(
        self, count: int = 1, *, checkpoint: str = "", name: str = "", durable: bool = False
    ) -> builtins.list[Self]:
        """As `Sandbox.fork`."""
        forks = await call_async(self.sync.fork, count, checkpoint=checkpoint, name=name, durable=durable)
        return [self._around(box) for box in forks]

    info = _awaitable(Sandbox.info)
    logs = _awaitable(Sandbox.logs)
    shell = _awaitable(Sandbox.shell)
    exec = _awaitable(Sandbox.exec)
    close_session = _awaitable(Sandbox.close_session)
    processes = _awaitable(Sandbox.processes)
    wait_for_port = _awaitable(Sandbox.wait_for_port)
    wait_for_http = _awaitable(Sandbox.wait_for_http)
    wait_for_file = _awaitable(Sandbox.wait_for_file)
    wait_for_command = _awaitable(Sandbox.wait_for_command)
    read_file = _awaitable(Sandbox.read_file)
    read_bytes = _awaitable(Sandbox.read_bytes)
    read_into = _awaitable(Sandbox.read_into)
    write_file = _awaitable(Sandbox.write_file)
    stat = _awaitable(Sandbox.stat)
    list = _awaitable(Sandbox.list)
    remove = _awaitable(Sandbox.remove)
    copy_in = _awaitable(Sandbox.copy_in)
    copy_out = _awaitable(Sandbox.copy_out)
    forward = _awaitable(Sandbox.forward)
    diff = _awaitable(Sandbox.diff)
    apply = _awaitable(Sandbox.apply)
    fetch = _awaitable(Sandbox.fetch)
    merge = _awaitable(Sandbox.merge)
    export_work = _awaitable(Sandbox.export_work)
    save_work = _awaitable(Sandbox.save_work)
    snapshot = _awaitable(Sandbox.snapshot)
    checkpoint = _awaitable(Sandbox.checkpoint)
    checkpoints = _awaitable(Sandbox.checkpoints)
    remove_checkpoints = _awaitable(Sandbox.remove_checkpoints)
    rollback = _awaitable(Sandbox.rollback)
    pause = _awaitable(Sandbox.pause)
    resume = _awaitable(Sandbox.resume)
    extend = _awaitable(Sandbox.extend)
    install_tool = _awaitable(Sandbox.install_tool)
    uninstall_tool = _awaitable(Sandbox.uninstall_tool)
    skills = _awaitable(Sandbox.skills)
    detach = _awaitable(Sandbox.detach)
    stop = _awaitable(Sandbox.stop)
    close = _awaitable(Sandbox.close)


class AsyncEpisode(_Startable[Episode]):
    """An `Episode` whose methods are awaited. It starts in `async with`, or at `start`."""

    def __init__(self, task: HostPath, *, manager: Manager | None = None, **options: Unpack[EpisodeOptions]) -> None:
        self._start = functools.partial(Episode, task, manager=manager, **options)

    def _around(self, episode: Episode) -> Self:
        wrapper = copy.copy(self)
        wrapper._blocking = episode
        return wrapper

    @property
    def instruction(self) -> str:
        """As `Episode.instruction`."""
        return self.sync.instruction

    @property
    def is_over(self) -> bool:
        """As `Episode.is_over`."""
        return self.sync.is_over

    @property
    def sandbox(self) -> AsyncSandbox:
        """As `Episode.sandbox`."""
        return AsyncSandbox._around(self.sync.sandbox)

    async def fork(self, count: int = 1, *, checkpoint: str = "") -> list[Self]:
        """As `Episode.fork`."""
        return [self._around(fork) for fork in await call_async(self.sync.fork, count, checkpoint=checkpoint)]

    checkpoint = _awaitable(Episode.checkpoint)
    rollback = _awaitable(Episode.rollback)
    reset = _awaitable(Episode.reset)
    grade = _awaitable(Episode.grade)
    close = _awaitable(Episode.close)
