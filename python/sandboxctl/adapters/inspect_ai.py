"""The Inspect AI sandbox provider `sandboxctl`. Inspect loads this by itself."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, overload

from inspect_ai.util import (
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

from .. import AsyncSandbox, SandboxError, Spec, UsageError


def _spec_of(config: SandboxEnvironmentConfigType | None) -> Spec:
    # With no file of settings there is no network, as with Inspect's own provider.
    if config is None:
        return {"network": "none", "root": True}
    if not isinstance(config, str) or is_compose_yaml(config):
        raise UsageError("unsupported", "sandboxctl takes no Compose file", "name a sandbox.yaml or a Dockerfile")
    return {"build": Path(config), "network": "none", "root": True} if is_dockerfile(config) else {"file": config}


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
    """One sandbox for each sample. Its config is the path of a sandbox.yaml or a Dockerfile."""

    def __init__(self, sandbox: AsyncSandbox, user: str = "") -> None:
        super().__init__()
        self.sandbox = sandbox
        self._user = user

    @classmethod
    def config_files(cls) -> list[str]:
        # A sandbox.yaml can mount the host's files, so it is read only when named.
        # A Compose file is listed so that it is refused, rather than passed over for another image.
        return ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml", "Dockerfile"]

    @classmethod
    def is_docker_compatible(cls) -> bool:
        return True

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        # Samples run side by side, so none can have the file's name.
        spec = _spec_of(config) | {"name": "", "discard_work": True, "plain_env": True}
        sandbox = await AsyncSandbox(**spec).start()
        # A task that has no sandbox.yaml was written for Inspect's own provider, which uses the image's user.
        return {"default": cls(sandbox, "" if "file" in spec else (await sandbox.info()).image_user)}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls).sandbox.stop(force=True)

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
        name, user = self.sandbox.name, user or self._user
        words = ["exec", name, "-t", "--user", user, "--", "bash"] if user else ["shell", name]
        return SandboxConnection(type="sandboxctl", command=shlex.join(["sandboxctl", *words]))
