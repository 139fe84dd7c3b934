"""The `sandbox` fixture and marker. pytest loads this by itself."""

import shlex
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import pytest

from . import ExecOptions, Result, Sandbox, ShellOptions, Spec, _core, printable

_MOST_COMMANDS = 50
_MOST_BYTES = 4000


def _shortened(text: bytes) -> str:
    half = _MOST_BYTES // 2
    if len(text) > _MOST_BYTES:
        text = b"%b\n[%d bytes left out]\n%b" % (text[:half], len(text) - _MOST_BYTES, text[-half:])
    return printable(text.rstrip(b"\n") + b"\n") if text else ""


class _RecordingSandbox(Sandbox):
    transcript: deque[str]

    def _hold(self, native: _core.Sandbox) -> None:
        super()._hold(native)
        self.transcript = deque(maxlen=_MOST_COMMANDS)

    def shell(self, line: str, **options: Unpack[ShellOptions]) -> Result:
        run = super().shell
        return self._record(line, options.get("sensitive", False), lambda: run(line, **options))

    def exec(self, argv: Sequence[str], **options: Unpack[ExecOptions]) -> Result:
        run = super().exec
        return self._record(shlex.join(map(str, argv)), options.get("sensitive", False), lambda: run(argv, **options))

    def _record(self, command: str, sensitive: bool, run: Callable[[], Result]) -> Result:
        entry = "$ (sensitive)\n" if sensitive else _shortened(f"$ {command}".encode(errors="replace"))
        ending = "[no result]"
        try:
            result = run()
            if not sensitive:
                entry += _shortened(result.stdout_bytes) + _shortened(result.stderr_bytes)
            ending = f"[{result.outcome}, status {result.exit_code}]"
            return result
        finally:
            self.transcript.append(entry + ending)


_SANDBOX = pytest.StashKey[_RecordingSandbox]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("sandbox_file", "The sandbox.yaml of the sandbox fixture")
    parser.addini("sandbox_image", "The image of the sandbox fixture")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "sandbox(image=, mounts=, ...): keywords of Sandbox, for the sandbox fixture")


def _spec_of(request: pytest.FixtureRequest) -> Spec:
    spec = Spec(discard_work=True)
    if file := request.config.getini("sandbox_file"):
        spec["file"] = file
    if image := request.config.getini("sandbox_image"):
        spec["image"] = image
    for marker in reversed(list(request.node.iter_markers("sandbox"))):
        if marker.args or "name" in marker.kwargs:
            pytest.fail(
                "the sandbox marker takes only keywords, such as image='ubuntu', and no name: each test gets its own",
                pytrace=False,
            )
        if "build" in marker.kwargs or "file" in marker.kwargs:
            spec.pop("image", None)
        if "image" in marker.kwargs:
            spec.pop("build", None)
        spec |= marker.kwargs
    return spec


def _rooted(spec: Spec, root: Path) -> Spec:
    if file := spec.get("file"):
        spec["file"] = root / file
    if build := spec.get("build"):
        spec["build"] = root / build
    if isinstance(files := spec.get("env_files"), list | tuple):
        spec["env_files"] = [root / file for file in files]
    if isinstance(mounts := spec.get("mounts"), list | tuple):
        spec["mounts"] = [replace(mount, host=root / mount.host) for mount in map(_core.parse_mount, mounts)]
    return spec


@pytest.fixture
def sandbox(request: pytest.FixtureRequest) -> Iterator[Sandbox]:
    """A sandbox of this test's own, as its `sandbox` markers describe it.

    Its work is discarded, unless a marker says `discard_work=False`.
    """
    spec = _rooted(_spec_of(request), request.config.rootpath)
    box = _RecordingSandbox(**spec)
    request.node.stash[_SANDBOX] = box
    yield box
    if spec["discard_work"]:
        box.stop(force=True)
    else:
        box.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if (box := item.stash.get(_SANDBOX, None)) is not None:
        if report.failed and box.transcript:
            report.sections.append((f"Commands in the sandbox {box.name}", "\n".join(box.transcript)))
        # pytest keeps its items to the end, and each handle has open connections.
        if report.when == "teardown":
            del item.stash[_SANDBOX]
    return report
