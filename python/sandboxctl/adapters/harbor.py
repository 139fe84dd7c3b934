"""An environment for Harbor: `harbor run -e sandboxctl.adapters.harbor:SandboxctlEnvironment`."""

from pathlib import Path
from typing import Any

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities, EnvironmentResourceCapabilities
from harbor.environments.definition import require_agent_environment_definition, should_use_prebuilt_docker_image
from harbor.models.trial.config import ResourceMode

from .. import AsyncSandbox, Mount, Spec, UsageError, call_async, load_spec
from ._shared import upload, with_merged_streams


class SandboxctlEnvironment(BaseEnvironment):  # type: ignore[misc]  # Harbor ships no types
    """Runs a task's image or Dockerfile. `--ek file=sandbox.yaml` gives what the task does not say."""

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
        return EnvironmentCapabilities(disable_internet=True)

    @classmethod
    def resource_capabilities(cls) -> EnvironmentResourceCapabilities:
        return EnvironmentResourceCapabilities(cpu_limit=True, memory_limit=True, fractional_cpus=True)

    def _validate_definition(self) -> None:
        if (self.environment_dir / "docker-compose.yaml").exists():
            raise UsageError("unsupported", "the task needs Docker Compose", "run it with Harbor's docker environment")
        require_agent_environment_definition(self.environment_dir, docker_image=self.task_env_config.docker_image)

    def _spec(self, force_build: bool) -> Spec:
        # A task is written for its image's user, who is nearly always root.
        spec = Spec(file=self._file, name="", root=True, discard_work=True, plain_env=True, env=self._startup_env())
        image = self.task_env_config.docker_image
        if should_use_prebuilt_docker_image(self.environment_dir, docker_image=image, force_build=force_build):
            spec["image"] = image
        else:
            spec["build"] = self.environment_dir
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
        self.sandbox = await AsyncSandbox(**self._spec(force_build)).start()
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
        if result.outcome == "timed_out":
            raise RuntimeError(f"Command timed out after {timeout_sec} seconds")
        output = result.stdout + result.stderr
        if output and (tell := self._output_callback()):
            await tell(output, "stdout")
        return ExecResult(stdout=output, stderr=None, return_code=result.exit_code)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        await call_async(upload, self.sandbox.sync, source_path, target_path)

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        await call_async(upload, self.sandbox.sync, source_dir, target_dir)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        await self.sandbox.copy_out(source_path, target_path, follow_link=True)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        Path(target_dir).mkdir(parents=True, exist_ok=True)
        await self.sandbox.copy_out(f"{source_dir}/.", target_dir)


def _mount_of(volume: dict[str, Any]) -> Mount:
    if volume["type"] != "bind":
        raise UsageError("unsupported", f"the mount at {volume['target']!r} is no bind mount", "mount a folder")
    return Mount(volume["source"], volume["target"], "ro" if volume.get("read_only") else "rw")
