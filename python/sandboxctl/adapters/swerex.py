"""A deployment and a runtime for SWE-ReX. Nothing of SWE-ReX runs in the sandbox."""

import contextlib
import io
import logging
from typing import Unpack

from swerex import exceptions
from swerex.deployment.abstract import AbstractDeployment
from swerex.deployment.hooks.abstract import CombinedDeploymentHook, DeploymentHook
from swerex.runtime import abstract as rex

from .. import AsyncSandbox, Error, Spec, call_async
from ._shared import upload, with_merged_streams
from ._terminal_session import Reply, TerminalSession


def _failure(request: rex.BashAction | rex.Command, status: int | None, output: str) -> Exception:
    message = f"{request.command!r} ended with status {status}. Its output:\n{output}"
    return exceptions.NonZeroExitCodeError(f"{request.error_msg}: {message}" if request.error_msg else message)


def _timeout(command: object, seconds: float | None) -> Exception:
    return exceptions.CommandTimeoutError(f"{command!r} did not end in {seconds} s")


class SandboxctlRuntime(rex.AbstractRuntime):
    """SWE-ReX's calls, on a sandbox that has started."""

    def __init__(self, sandbox: AsyncSandbox) -> None:
        self.logger = logging.getLogger("sandboxctl")
        self.sandbox = sandbox
        self._sessions: dict[str, TerminalSession] = {}

    async def is_alive(self, *, timeout: float | None = None) -> rex.IsAliveResponse:
        try:
            return rex.IsAliveResponse(is_alive=(await self.sandbox.exec(["true"], timeout=timeout)).ok)
        except Error as error:
            return rex.IsAliveResponse(is_alive=False, message=str(error))

    def _session(self, name: str) -> TerminalSession:
        if name not in self._sessions:
            raise exceptions.SessionDoesNotExistError(f"there is no session {name!r}")
        return self._sessions[name]

    async def create_session(self, request: rex.CreateSessionRequest) -> rex.CreateSessionResponse:
        if request.session in self._sessions:
            raise exceptions.SessionExistsError(f"there is a session {request.session!r} already")
        self._sessions[request.session] = await TerminalSession.open(self.sandbox)
        if not request.startup_source:
            return rex.CreateBashSessionResponse()
        # As in SWE-ReX, a path may use `~` and variables.
        command = "\n".join(f"source {path}" for path in request.startup_source)
        action = rex.BashAction(
            command=command, session=request.session, timeout=request.startup_timeout, check="ignore"
        )
        return rex.CreateBashSessionResponse(output=(await self.run_in_session(action)).output)

    async def close_session(self, request: rex.CloseSessionRequest) -> rex.CloseSessionResponse:
        await self._session(request.session).close()
        del self._sessions[request.session]
        return rex.CloseBashSessionResponse()

    async def run_in_session(self, action: rex.Action) -> rex.Observation:
        session = self._session(action.session)
        try:
            if isinstance(action, rex.BashInterruptAction):
                reply = await _interrupt(session, action)
            elif action.is_interactive_command or action.is_interactive_quit:
                reply = await _interact(session, action)
            else:
                return await self._run(session, action)
        except TimeoutError:
            raise _timeout(getattr(action, "command", "the interrupt"), action.timeout) from None
        except EOFError as error:
            raise exceptions.NoExitCodeError(f"the session's shell has ended. Its last output:\n{error}") from None
        return rex.BashObservation(output=reply.output, exit_code=0, expect_string=reply.matched)

    async def _run(self, session: TerminalSession, action: rex.BashAction) -> rex.Observation:
        syntax = await self.sandbox.exec(["bash", "-O", "extglob", "-n"], input=action.command)
        if not syntax.ok:
            raise exceptions.BashIncorrectSyntaxError(
                f"{action.command!r} is not valid bash:\n{syntax.stderr}",
                extra_info={"bash_stdout": syntax.stdout, "bash_stderr": syntax.stderr},
            )
        reply = await session.run(action.command, action.timeout, action.expect)
        if action.check == "raise" and reply.status:
            raise _failure(action, reply.status, reply.output)
        status = None if action.check == "ignore" else reply.status
        return rex.BashObservation(output=reply.output, exit_code=status, expect_string=reply.matched)

    async def execute(self, command: rex.Command) -> rex.CommandResponse:
        argv = [command.command] if isinstance(command.command, str) else command.command
        if command.shell:
            argv = ["/bin/sh", "-c", *argv]
        if command.env is not None:
            argv = ["env", "-i", "--", *(f"{name}={value}" for name, value in command.env.items()), *argv]
        result = await self.sandbox.exec(
            with_merged_streams(argv) if command.merge_output_streams else argv,
            cwd=command.cwd or "",
            timeout=command.timeout,
            sensitive=command.env is not None,
        )
        if result.outcome == "timed_out":
            raise _timeout(command.command, command.timeout)
        if command.check and not result.ok:
            raise _failure(command, result.exit_code, result.stdout + result.stderr)
        return rex.CommandResponse(stdout=result.stdout, stderr=result.stderr, exit_code=result.exit_code)

    async def read_file(self, request: rex.ReadFileRequest) -> rex.ReadFileResponse:
        content = io.BytesIO(await self.sandbox.read_bytes(request.path))
        text = io.TextIOWrapper(content, request.encoding or "utf-8", request.errors).read()
        return rex.ReadFileResponse(content=text)

    async def write_file(self, request: rex.WriteFileRequest) -> rex.WriteFileResponse:
        await self.sandbox.write_file(request.path, request.content)
        return rex.WriteFileResponse()

    async def upload(self, request: rex.UploadRequest) -> rex.UploadResponse:
        await call_async(upload, self.sandbox.sync, request.source_path, request.target_path)
        return rex.UploadResponse()

    async def close(self) -> rex.CloseResponse:
        while self._sessions:
            await self._sessions.popitem()[1].close()
        return rex.CloseResponse()


async def _interact(session: TerminalSession, action: rex.BashAction) -> Reply:
    await session.type(action.command + "\n")
    reply = await session.read(action.timeout, action.expect)
    if action.is_interactive_quit:
        await session.run("stty -echo", action.timeout)
    return Reply(reply.output.strip().removeprefix(action.command).strip(), matched=reply.matched)


async def _interrupt(session: TerminalSession, action: rex.BashInterruptAction) -> Reply:
    for _ in range(action.n_retry):
        await session.type("\x03")
        with contextlib.suppress(TimeoutError):
            return await session.read(action.timeout, action.expect)
    # A pager takes no notice of Ctrl-C, but can be suspended and killed. As in SWE-ReX, bash's report of that
    # comes with the next command's output.
    await session.type("\x1a")
    reply = await session.read(max(action.timeout, 5), action.expect)
    await session.type("kill -KILL %%; fg\n")
    return reply


class SandboxctlDeployment(AbstractDeployment):
    """In place of `DockerDeployment`. The keywords are those of `Sandbox`. `stop` saves unapplied work."""

    def __init__(self, **spec: Unpack[Spec]) -> None:
        self.logger = logging.getLogger("sandboxctl")
        self._spec = spec
        self._hooks = CombinedDeploymentHook()
        self._runtime: SandboxctlRuntime | None = None

    def __del__(self) -> None:
        """The sandbox removes itself, which needs no event loop."""

    def add_hook(self, hook: DeploymentHook) -> None:
        self._hooks.add_hook(hook)

    @property
    def runtime(self) -> SandboxctlRuntime:
        if self._runtime is None:
            raise exceptions.DeploymentNotStartedError
        return self._runtime

    async def is_alive(self, *, timeout: float | None = None) -> rex.IsAliveResponse:
        return await self.runtime.is_alive(timeout=timeout)

    async def start(self) -> None:
        if self._runtime is None:
            self._hooks.on_custom_step("Starting the sandbox")
            self._runtime = SandboxctlRuntime(await AsyncSandbox(**self._spec).start())

    async def stop(self) -> None:
        if self._runtime is not None:
            await self._runtime.sandbox.close()
            self._runtime = None
