"""A local engine with a store of its own, and images that are made in memory."""

import hashlib
import io
import json
import os
import platform
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from support import TOOLS, run

GUEST = 4242
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
# The account exists only in this mount namespace. Most machines, but not all, open the tun device to every user.
ADD_GUEST = """for name in passwd subuid subgid; do mount --bind "$0/$name" "/etc/$name"; done
mount -t tmpfs none "$0/dev"; mknod -m 666 "$0/dev/tun" c 10 200; mount --bind "$0/dev/tun" /dev/net/tun; exec "$@" """


class Engine:
    """It has no Docker to take an image from, until a test removes DOCKER_HOST from `env`."""

    def __init__(self, folder, is_rootless):
        self.home, self.store, self.is_rootless = folder, folder / "store", is_rootless
        self.program = folder / "sandboxctl"
        # The build folder may be closed to other users.
        for name in ("sandboxctl", "sandboxctl-service"):
            shutil.copy(TOOLS.parent / name, folder)
        self.env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(folder), "DOCKER_HOST": "unix:///missing"}
        self.env |= {"SANDBOXCTL_ENGINE": f"local://{self.store}", "SANDBOXCTL_STATE_DIR": str(folder / "state")}
        self.with_guest, self.prefix = ["unshare", "--mount", "sh", "-ec", ADD_GUEST, folder], []
        (folder / "dev").mkdir()
        (folder / "passwd").write_text(f"root:x:0:0::/root:/bin/sh\nguest:*:{GUEST}:{GUEST}::{folder}:/bin/sh\n")
        for name in ("subuid", "subgid"):
            (folder / name).write_text("guest:2000000:65536\n")
        if is_rootless:
            os.chown(folder, GUEST, GUEST)
            self.prefix = [*self.with_guest, "setpriv", f"--reuid={GUEST}", f"--regid={GUEST}", "--clear-groups"]

    def popen(self, *arguments, **options):
        argv = [*self.prefix, self.program, *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(argv, env=self.env, cwd=self.home, **pipes, **options)

    def call(self, *arguments, data=b""):
        """Gives the status, stdout as bytes, and stderr."""
        process = self.popen(*arguments)
        out, err = process.communicate(data, timeout=120)
        return process.returncode, out, err.decode()

    def cli(self, *arguments, data=b""):
        status, out, err = self.call(*arguments, data=data)
        assert status == 0, out.decode() + err
        return out.decode()

    def refusal(self, *arguments, data=b""):
        status, out, err = self.call(*arguments, data=data)
        assert status != 0, out.decode() + err
        assert "hint: " in err, out.decode() + err
        return err

    def sh(self, image, line, *flags):
        return self.cli("run", "--image", image, "--network", "none", *flags, "-c", line)

    def load(self, name, *layers):
        self.cli("image", "import", "-", data=docker_archive(name, layers))

    def images(self):
        return [one["reference"] for one in json.loads(self.cli("image", "ls", "--json"))["images"]]

    def names_in(self, part):
        return sorted(path.name for path in self.store.glob(f"{part}/*"))


@contextmanager
def new_engine(is_rootless=False):
    folder = Path(tempfile.mkdtemp(prefix="sandboxctl-test-"))
    folder.chmod(0o755)
    engine = Engine(folder, is_rootless)
    try:
        yield engine
        assert engine.names_in("containers") == []
    finally:
        for name in engine.names_in("names"):
            engine.call("stop", "--force", name.removeprefix("sandboxctl-"))
        run("rm", "-rf", "--one-file-system", folder)


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def entry(name, data=b"", **fields):
    """Gives a member for tar(). Its fields are those of TarInfo."""
    info = tarfile.TarInfo(name)
    info.size, info.mode = len(data), 0o755
    for key, value in fields.items():
        setattr(info, key, value)
    return info, data


def tar(*entries):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for info, data in entries:
            archive.addfile(info, io.BytesIO(data))
    return stream.getvalue()


@cache
def layer_of(image):
    """Gives the one layer of an image that images/build.sh has made."""
    saved = subprocess.run(["docker", "save", f"sandboxctl-local/{image}"], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(saved)) as archive:
        (name,) = json.load(archive.extractfile("manifest.json"))[0]["Layers"]
        return archive.extractfile(name).read()


def config_for(layers, architecture=ARCHITECTURE):
    rootfs = {"type": "layers", "diff_ids": [digest(layer) for layer in layers]}
    config = {"os": "linux", "architecture": architecture, "config": {}, "history": [{} for _ in layers]}
    return json.dumps(config | {"rootfs": rootfs}).encode()


def docker_archive(name, layers, config=None):
    config = config or config_for(layers)
    files = {f"{index}/layer.tar": layer for index, layer in enumerate(layers)}
    manifest = {"Config": digest(config)[7:] + ".json", "RepoTags": [name], "Layers": list(files)}
    files |= {manifest["Config"]: config, "manifest.json": json.dumps([manifest]).encode()}
    return tar(*(entry(path, data) for path, data in files.items()))
