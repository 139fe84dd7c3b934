"""An environment for Harbor: `harbor run -e sandboxctl.adapters.harbor:SandboxctlEnvironment`."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities, EnvironmentResourceCapabilities
from harbor.environments.definition import require_agent_environment_definition, should_use_prebuilt_docker_image
from harbor.environments.docker.compose_env import ComposeInfraEnvVars, legacy_log_mount_env_vars
from harbor.models.trial.config import ResourceMode

from .. import AsyncSandbox, Mount, Result, Spec, UsageError, call_async, load_spec
from ._compose import COMPOSE_TASK_SPEC, services_in
from ._shared import TASK_SPEC, upload, with_merged_streams

_MAIN = "main"


class SandboxctlEnvironment(BaseEnvironment):  # type: ignore[misc]  # Harbor ships no types
    """Runs a task's image, Dockerfile or Compose file. `--ek file=sandbox.yaml` gives what the task does not say."""

    sandbox: AsyncSandbox

    def __init__(self, *args: Any, file: str | None = None, **kwargs: Any) -> None:
        self._file = file
        self._is_running = False
        super().__init__(*args, **kwargs)

    @staticmethod
    def type() -> str:
        return "sandboxctl"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(disable_internet=True, docker_compose=True)

    @classmethod
    def resource_capabilities(cls) -> EnvironmentResourceCapabilities:
        return EnvironmentResourceCapabilities(cpu_limit=True, memory_limit=True, fractional_cpus=True)

    def _validate_definition(self) -> None:
        if not self._compose_files():
            image = self.task_env_config.docker_image
            require_agent_environment_definition(self.environment_dir, docker_image=image)

    def _compose_files(self) -> list[Path]:
        own = self.environment_dir / "docker-compose.yaml"
        return [*([own] if own.exists() else []), *self.extra_docker_compose_paths]

    def _compose_variables(self) -> dict[str, str]:
        config = self.task_env_config
        given = ComposeInfraEnvVars(
            main_image_name="main",
            context_dir=str(self.environment_dir.resolve()),
            prebuilt_image_name=config.docker_image,
            cpus=config.cpus,
            memory=f"{config.memory_mb}M" if config.memory_mb else None,
        )
        return {**self._startup_env(), **given.to_env_dict()}

    def _log_volumes(self, files: list[Path]) -> tuple[dict[str, str], dict[str, str]]:
        """Gives Harbor's variables for its folders of logs, and the places in `main` of the volumes that they name."""
        variables: dict[str, str] = legacy_log_mount_env_vars(self._mounts, host_value="target")
        used = [name for name in variables if name.startswith("HOST_") and any(name in f.read_text() for f in files)]
        return variables | {name: name for name in used}, {name: variables[name] for name in used}

    @contextlib.contextmanager
    def _source(self, force_build: bool) -> Iterator[Spec]:
        image, files = self.task_env_config.docker_image, self._compose_files()
        is_prebuilt = should_use_prebuilt_docker_image(
            self.environment_dir, docker_image=image, force_build=force_build
        )
        source = Spec(image=image) if is_prebuilt else Spec(build=self.environment_dir)
        if not files:
            yield source
            return
        # The first file names the project's folder, so Harbor's defaults come last, without what the task sets.
        keys = {key for file in files for key in services_in(file).get(_MAIN, ())}
        has_own = "build" in keys or ("image" in keys and not (self.environment_dir / "Dockerfile").exists())
        variables, volumes = self._log_volumes(files)
        main = {"volumes": [f"{name}:{target}" for name, target in volumes.items()]}
        if "command" not in keys:
            main["command"] = ["sh", "-c", "sleep infinity"]
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as defaults:
            json.dump({"services": {_MAIN: main}, "volumes": dict.fromkeys(volumes)}, defaults)
            defaults.flush()
            spec = Spec(compose=[*files, defaults.name], service=_MAIN, variables=self._compose_variables() | variables)
            yield COMPOSE_TASK_SPEC | spec | (Spec() if has_own else source)

    def _spec(self, source: Spec) -> Spec:
        spec = TASK_SPEC | source | {"file": self._file, "env": self._startup_env()}
        if self._network_disabled:
            spec["network"] = "none"
        if cpus := self._resource_limit_value("cpu", auto_mode=ResourceMode.LIMIT):
            spec["cpus"] = cpus
        if megabytes := self._resource_limit_value("memory", auto_mode=ResourceMode.LIMIT):
            spec["memory"] = f"{megabytes}MiB"
        spec = load_spec(**spec)
        spec["mounts"] = [*spec.get("mounts", ()), *map(_mount_of, self._host_mounts)]
        return spec

    async def start(self, force_build: bool) -> None:
        with self._source(force_build) as source:
            self.sandbox = await AsyncSandbox(**self._spec(source)).start()
        self._is_running = True
        self._image_user = (await self.sandbox.info()).image_user
        await self.ensure_dirs(self._mount_targets(writable_only=True))
        await self._upload_environment_dir_after_start()

    async def stop(self, delete: bool) -> None:
        if self._is_running:
            await self.sandbox.stop(force=True)
            self._is_running = False

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        chosen = self._resolve_user(user)
        result = await self.sandbox.exec(
            with_merged_streams(["bash", "-c", command]),
            cwd=cwd or self.task_env_config.workdir or "",
            env=self._merge_env(env) or {},
            user=self._image_user if chosen is None else str(chosen),
            timeout=timeout_sec or None,
        )
        reply = _result_of(result, timeout_sec)
        if reply.stdout and (tell := self._output_callback()):
            await tell(reply.stdout, "stdout")
        return reply

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        await call_async(upload, self.sandbox.sync, source_path, target_path)

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        await call_async(upload, self.sandbox.sync, source_dir, target_dir)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        await self.service_download_file(source_path, target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        await self.service_download_dir(source_dir, target_dir)

    async def _service(self, name: str | None) -> AsyncSandbox:
        return self.sandbox if name in (None, _MAIN) else await self.sandbox.service(str(name))

    async def service_exec(
        self,
        command: str,
        *,
        service: str | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        if self.is_main_service(service):
            return await self.exec(command, cwd, env, timeout_sec, user)
        result = await (await self._service(service)).exec(
            with_merged_streams(["sh", "-c", command]),
            cwd=cwd or "",
            env=env or {},
            user="" if user is None else str(user),
            timeout=timeout_sec or None,
        )
        return _result_of(result, timeout_sec)

    async def service_download_file(
        self, source_path: str, target_path: Path | str, *, service: str | None = None
    ) -> None:
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        await (await self._service(service)).copy_out(source_path, target_path, follow_link=True)

    async def service_download_dir(
        self, source_dir: str, target_dir: Path | str, *, service: str | None = None
    ) -> None:
        Path(target_dir).mkdir(parents=True, exist_ok=True)
        await (await self._service(service)).copy_out(f"{source_dir}/.", target_dir)

    async def stop_service(self, service: str) -> None:
        # The container stays, since the other services end with the sandbox.
        await (await self._service(service)).exec(["bash", "-c", "kill -KILL -1"], user="0")


def _result_of(result: Result, timeout_sec: int | None) -> ExecResult:
    if result.outcome == "timed_out":
        raise RuntimeError(f"Command timed out after {timeout_sec} seconds")
    return ExecResult(stdout=result.stdout + result.stderr, stderr=None, return_code=result.exit_code)


def _mount_of(volume: dict[str, Any]) -> Mount:
    if volume["type"] != "bind":
        raise UsageError("unsupported", f"the mount at {volume['target']!r} is no bind mount", "mount a folder")
    return Mount(volume["source"], volume["target"], "ro" if volume.get("read_only") else "rw")
