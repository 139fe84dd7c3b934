"""The Inspect AI sandbox provider `sandboxctl`. Inspect loads this by itself."""

import contextlib
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, overload

from inspect_ai.util import (
    ComposeConfig,
    ExecResult,
    OutputLimitExceededError,
    SandboxConnection,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    is_compose_yaml,
    is_dockerfile,
    sandboxenv,
)

from .. import AsyncSandbox, Manager, SandboxError, Spec, UsageError, call_async
from ._compose import COMPOSE_TASK_SPEC, services_in
from ._shared import TASK_SPEC

_LABEL = "inspect-ai.task"
# Inspect skips sample_cleanup under --no-sandbox-cleanup, and says so only when the task ends.
_running: dict[str, tuple[str, AsyncSandbox]] = {}


def _compose_spec(file: str, metadata: dict[str, str]) -> Spec:
    text = Path(file).read_text()
    marked = [name for name, service in services_in(file).items() if service.get("x-default")]
    named = {f"SAMPLE_METADATA_{key.replace(' ', '_').upper()}": str(value) for key, value in metadata.items()}
    variables = {name: value for name, value in named.items() if name in text}
    return COMPOSE_TASK_SPEC | {"compose": file, "service": [*marked, "default"][0], "variables": variables}


@contextlib.contextmanager
def _spec_of(config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]) -> Iterator[Spec]:
    if isinstance(config, ComposeConfig):
        # Its paths count from the task's folder, which is the current one.
        with tempfile.NamedTemporaryFile("w", dir=".", prefix=".compose-", suffix=".yaml") as file:
            file.write(config.model_dump_json(by_alias=True, exclude_none=True))
            file.flush()
            yield TASK_SPEC | _compose_spec(file.name, {})
    elif config is None:
        # With no file of settings there is no network, as with Inspect's own provider.
        yield TASK_SPEC | {"network": "none"}
    elif not isinstance(config, str):
        raise UsageError("unsupported", f"a {type(config).__name__} is no config of sandboxctl", "name a file")
    elif is_compose_yaml(config):
        yield TASK_SPEC | _compose_spec(config, metadata)
    elif is_dockerfile(config):
        yield TASK_SPEC | {"build": Path(config), "network": "none"}
    else:
        # Samples run side by side, so none can have the file's name.
        yield {"file": config, "name": "", "discard_work": True, "plain_env": True}


@contextlib.contextmanager
def _inspects_errors() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        raise SandboxUnavailableError(str(error)) from error
    except UsageError as error:
        if error.code == "unknown_user":
            raise SandboxUserUnsupportedError(str(error)) from error
        raise


@sandboxenv(name="sandboxctl")
class SandboxctlEnvironment(SandboxEnvironment):
    """One sandbox for each sample and service. Its config is a sandbox.yaml, a Dockerfile or a Compose file."""

    def __init__(self, sandbox: AsyncSandbox, user: str = "", address: list[str] | None = None) -> None:
        super().__init__()
        self.sandbox = sandbox
        self._user = user
        self._address = address or [sandbox.name]

    @classmethod
    def config_files(cls) -> list[str]:
        # A sandbox.yaml can mount the host's files, so it is read only when named.
        return ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml", "Dockerfile"]

    @classmethod
    def is_docker_compatible(cls) -> bool:
        return True

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> ComposeConfig:
        return ComposeConfig.model_validate(config)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        with _spec_of(config, metadata) as spec:
            sandbox = await AsyncSandbox(**spec | {"labels": {_LABEL: task_name}}).start()
        _running[sandbox.name] = task_name, sandbox
        info = await sandbox.info()
        # A task that has no sandbox.yaml was written for Inspect's own provider, which uses the image's user.
        main = cls(sandbox, "" if "file" in spec else info.image_user)
        # Inspect takes the first for the default.
        environments: dict[str, SandboxEnvironment] = {info.service or "default": main}
        for name in (service.name for service in info.services):
            handle = await sandbox.service(name)
            environments[name] = cls(handle, (await handle.info()).image_user, [sandbox.name, "--service", name])
        return environments

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        sandbox = next(iter(environments.values())).as_type(cls).sandbox
        _running.pop(sandbox.name, None)
        await sandbox.stop(force=True)

    @classmethod
    async def task_cleanup(cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool) -> None:
        # Inspect calls this when all its tasks have ended, at times under a name that is no task's.
        while _running:
            name, (task, sandbox) = _running.popitem()
            if cleanup:
                await sandbox.stop(force=True)
                continue
            await sandbox.detach()
            print(f"{task} keeps the sandbox {name}. Remove it with: inspect sandbox cleanup sandboxctl {name}")

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        manager = Manager()
        kept = [one.name for one in await call_async(manager.list) if _LABEL in one.labels]
        for name in kept if id is None else [id]:
            await call_async(manager.stop, name, force=True)

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        with _inspects_errors():
            result = await self.sandbox.exec(
                cmd,
                input=input or b"",
                cwd=cwd or "",
                env=env or {},
                user=user or self._user,
                timeout=timeout,
                max_output=SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE,
            )
        if result.outcome == "timed_out":
            output = result.stdout + result.stderr
            raise SandboxTimeoutError(f"the command timed out after {timeout} s", output, reason="command")
        if result.truncated:
            raise OutputLimitExceededError(
                SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR, result.stdout + result.stderr
            )
        if result.exit_code == 126 and result.stderr.startswith("sandboxctl:") and "denied" in result.stderr:
            raise PermissionError(result.stderr.strip())
        return ExecResult(result.ok, result.exit_code, result.stdout, result.stderr)

    # Inspect promises that a file call follows links with the named user's rights.
    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        with _inspects_errors():
            await self.sandbox.write_file(file, contents, user=user or self._user, trust_links=True)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        try:
            with _inspects_errors():
                content = await self.sandbox.read_bytes(file, max_size=limit, user=user or self._user, trust_links=True)
        except UsageError as error:
            if error.code == "limit_exceeded":
                raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None) from error
            raise
        return content.decode() if text else content

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        user = user or self._user
        words = ["exec", *self._address, "-t", "--user", user, "--", "bash"] if user else ["shell", *self._address]
        return SandboxConnection(type="sandboxctl", command=shlex.join(["sandboxctl", *words]))
