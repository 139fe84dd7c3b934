"""An environment for Microbots."""

import logging
import os
import posixpath
from pathlib import Path
from typing import Unpack

from microbots.constants import DOCKER_WORKING_DIR, PermissionLabels
from microbots.environment.Environment import CmdReturn, Environment
from microbots.extras.mount import Mount as BotMount
from microbots.extras.mount import MountType

from .. import Error, Mount, Result, Sandbox, Spec, load_spec
from ._address import LoopbackAddress

_logger = logging.getLogger("sandboxctl")

_CAN_WRITE = 'if [ -d "$1" ]; then [ -w "$1" ]; else mkdir -p -- "$(dirname -- "$1")" && [ -w "$_" ]; fi'


def _mount_of(folder: BotMount) -> Mount:
    host, guest = folder.host_path_info.abs_path, folder.sandbox_path
    if folder.mount_type == MountType.COPY:
        return Mount(host, guest, "copy")
    return Mount(host, guest, "rw" if folder.permission == PermissionLabels.READ_WRITE else "cow")


def _returned(result: Result) -> CmdReturn:
    note = "\nThe command timed out, and was stopped." if result.outcome == "timed_out" else ""
    if result.background_output:
        note += f"\n[a background job of an earlier command wrote:]\n{result.background_output}"
    return CmdReturn(result.stdout, result.stderr + note, result.exit_code)


class SandboxctlEnvironment(Environment):  # type: ignore[misc]  # Microbots ships no types
    """Starts a sandbox to give to a bot as `environment=`.

    Args:
        folder_to_mount: The path that the bot is given, or a Microbots `Mount`.
        writable: For a path: the bot's writes go to the host. Otherwise they stay in an overlay.
        sudo_access: Lets the bot use sudo.
        **spec: As for `Sandbox`.
    """

    sandbox: Sandbox

    def __init__(
        self,
        folder_to_mount: str | os.PathLike[str] | BotMount | None = None,
        *,
        writable: bool = False,
        sudo_access: bool = False,
        **spec: Unpack[Spec],
    ) -> None:
        if isinstance(folder_to_mount, str | os.PathLike):
            path = os.fspath(folder_to_mount)
            permission = PermissionLabels.READ_WRITE if writable else PermissionLabels.READ_ONLY
            folder_to_mount = BotMount(path, posixpath.join(DOCKER_WORKING_DIR, os.path.basename(path)), permission)
        self._spec = load_spec(**spec)
        if folder_to_mount is not None:
            self._spec["mounts"] = [_mount_of(folder_to_mount), *self._spec.get("mounts", ())]
        if sudo_access:
            self._spec["sudo"] = True
        self._is_running = False
        self._address: LoopbackAddress | None = None
        self.start()

    def start(self) -> None:
        """Does nothing unless it has been stopped."""
        if not self._is_running:
            self.sandbox = Sandbox(**self._spec)
            self._is_running = True

    def stop(self) -> None:
        """Ends the sandbox. Unapplied work stays as a `saved` sandbox, unless the spec has `discard_work`."""
        if self._address is not None:
            self._address.close()
            self._address = None
        self.sandbox.close()
        self._is_running = False

    def execute(self, command: str, timeout: int | None = 300, sensitive: bool = False) -> CmdReturn:
        """Runs a command in the bot's persistent shell."""
        return _returned(self.sandbox.shell(command, timeout=timeout, sensitive=sensitive))

    def get_ipv4_address(self) -> str:
        """Gives an address at which this machine reaches each port that listens on all addresses inside."""
        self._address = self._address or LoopbackAddress(self.sandbox)
        self._address.update()
        return self._address.text

    def execute_privileged(self, command: str, timeout: int | None = 300, sensitive: bool = False) -> CmdReturn:
        """Runs a command as root, in a fresh login shell."""
        argv = ["bash", "-lc", command]
        return _returned(self.sandbox.exec(argv, user="root", timeout=timeout, sensitive=sensitive))

    def copy_to_container(self, src_path: str, dest_path: str) -> bool:
        """Copies as `docker cp` does. Where the bot cannot write, the copy is root's."""
        try:
            if self.sandbox.exec(["bash", "-c", _CAN_WRITE, "bash", dest_path]).ok:
                self.sandbox.copy_in(src_path, dest_path)
            else:
                self._write_as_root(Path(src_path), dest_path)
        except (Error, OSError) as error:
            _logger.error("%s", error)
            return False
        return True

    def _write_as_root(self, source: Path, target: str) -> None:
        if self.sandbox.exec(["test", "-d", target]).ok:
            target = posixpath.join(target, source.name)
        files = [file for file in source.rglob("*") if not file.is_symlink() and file.is_file()]
        for file in files if source.is_dir() else [source]:
            with file.open("rb") as content:
                mode = 0o755 if os.access(file, os.X_OK) else 0o644
                self.sandbox.write_file(str(target / file.relative_to(source)), content, mode=mode, user="root")

    def copy_from_container(self, src_path: str, dest_path: str) -> bool:
        """Copies as `docker cp` does."""
        try:
            self.sandbox.copy_out(src_path, dest_path)
        except Error as error:
            _logger.error("%s", error)
            return False
        return True
