"""Times one start of Microbots or SWE-ReX for the benchmark, which reads a line `MILLISECONDS KEY` for each sample.

usage: peers.py (microbots | swerex) (shipped | preinstalled) IMAGE
       peers.py (microbots | swerex) build IMAGE     makes the preinstalled image, and prints its name
"""

import asyncio
import contextlib
import importlib.metadata
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

COMMANDS = 20


@contextlib.contextmanager
def timed(key: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    print((time.perf_counter() - began) * 1000, key)


def docker(*arguments: str) -> None:
    finished = subprocess.run(["docker", *arguments], capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        raise RuntimeError(finished.stderr)


def build(dockerfile: str, context: Path) -> str:
    tag = f"sandboxctl-bench-peer:{uuid.uuid4().hex}"
    (context / "Dockerfile").write_text(dockerfile)
    docker("build", "--quiet", "--no-cache", "--tag", tag, str(context))
    return tag


def build_microbots(image: str, context: Path) -> str:
    """Microbots starts only an image that holds its server. Its own Dockerfile makes one, here from our base."""
    builder = "microbots/environment/local_docker/image_builder"
    source = Path(str(importlib.metadata.distribution("microbots").locate_file(builder)))
    shutil.copytree(source, context / "src" / builder)
    return build(re.sub(r"^FROM .*", f"FROM {image}", (source / "Dockerfile").read_text()), context)


def build_swerex(image: str, context: Path) -> str:
    return build(f"FROM {image}\nRUN pip install swe-rex=={importlib.metadata.version('swe-rex')}\n", context)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def time_microbots(mode: str, image: str, context: Path) -> None:
    from microbots.environment.local_docker.LocalDockerEnvironment import LocalDockerEnvironment

    with contextlib.ExitStack() as undo:
        with timed(f"microbots {mode}"):
            if mode == "shipped":
                image = build_microbots(image, context)
                undo.callback(docker, "rmi", image)
            environment = LocalDockerEnvironment(free_port(), image=image)
            undo.callback(environment.stop)
            assert environment.execute("true").return_code == 0
        for _ in range(COMMANDS):
            with timed("microbots true"):
                assert environment.execute("true").return_code == 0


async def time_swerex(mode: str, image: str) -> None:
    from swerex.deployment.docker import DockerDeployment
    from swerex.runtime.abstract import BashAction, CreateBashSessionRequest

    deployment = DockerDeployment(image=image, pull="never")
    try:
        with timed(f"swerex {mode}"):
            await deployment.start()  # type: ignore[no-untyped-call]
            await deployment.runtime.create_session(CreateBashSessionRequest())
            await deployment.runtime.run_in_session(BashAction(command="true"))
        for _ in range(COMMANDS // 4):
            with timed("swerex true"):
                await deployment.runtime.run_in_session(BashAction(command="true"))
    finally:
        await deployment.stop()  # type: ignore[no-untyped-call]


def main(peer: str, mode: str, image: str) -> None:
    with tempfile.TemporaryDirectory() as context:
        if mode == "build":
            print((build_microbots if peer == "microbots" else build_swerex)(image, Path(context)))
        elif peer == "microbots":
            time_microbots(mode, image, Path(context))
        else:
            asyncio.run(time_swerex(mode, image))


if __name__ == "__main__":
    main(*sys.argv[1:])
