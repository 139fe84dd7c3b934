"""Makes what is installed below /opt/agents run in any Linux image of this architecture.

It copies the Python that runs it there, with the C library and every other library that is needed, and points
virtual environments at that copy.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path("/opt/agents")
HOME = ROOT / "runtime"
LIBRARIES = HOME / "libraries"
LAUNCHER = HOME / "bin/python3"
PYTHON = Path(sys.executable).resolve()
UNUSED = ("site-packages", "test", "idlelib", "tkinter", "_tkinter*", "config-*", "sitecustomize*", "*.a")


def copy_standard_library() -> None:
    source = Path(sysconfig.get_path("stdlib"))
    copy = HOME / source.relative_to(sys.base_prefix)
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns(*UNUSED), ignore_dangling_symlinks=True)
    (copy / "sitecustomize.py").write_text(f"import site\n\nsite.addsitedir('{ROOT}/packages')\n")


def copy_libraries() -> Path:
    """Gives the copy of the dynamic loader."""
    modules = [str(path) for path in ROOT.rglob("*.so*") if path.is_file()]
    needed = {}
    for start in range(0, len(modules) + 1, 500):
        listed = subprocess.run(["ldd", PYTHON, *modules[start : start + 500]], capture_output=True, text=True)
        needed.update({Path(path).name: Path(path) for path in re.findall(r"\s(/\S+) \(0x", listed.stdout)})
    # The C library loads this one by itself when a thread ends.
    needed.update({path.name: path for one in needed.values() for path in one.parent.glob("libgcc_s.so.1")})
    LIBRARIES.mkdir()
    for name, path in needed.items():
        if ROOT not in path.resolve().parents:
            shutil.copy(path, LIBRARIES / name)
    return next(LIBRARIES.glob("ld-*"))


def write_launcher(loader: Path) -> None:
    LAUNCHER.parent.mkdir()
    shutil.copy(PYTHON, HOME / "python")
    # The task's PYTHON variables are for its own Python, and pass on to the programs that this one starts.
    LAUNCHER.write_text(
        f'#!/bin/sh\nexec {loader} --library-path {LIBRARIES} --argv0 "$0" {HOME}/python -E -s -X utf8 "$@"\n'
    )
    LAUNCHER.chmod(0o755)


def relink() -> None:
    links = {path: path.resolve() for path in ROOT.rglob("*") if path.is_symlink()}
    for settings in ROOT.rglob("pyvenv.cfg"):
        if links.get(settings.parent / "bin/python") == PYTHON:
            settings.write_text(f"home = {LAUNCHER.parent}\ninclude-system-site-packages = false\n")
    for link, target in links.items():
        link.unlink()
        if target == PYTHON or ROOT in target.parents:
            link.symlink_to(os.path.relpath(LAUNCHER if target == PYTHON else target, link.parent))
        elif target.is_file():
            shutil.copy(target, link)


def main() -> None:
    copy_standard_library()
    write_launcher(copy_libraries())
    relink()
    subprocess.run(["chmod", "-R", "a+rX", ROOT], check=True)
    subprocess.run([LAUNCHER, "-c", "import json"], check=True)


if __name__ == "__main__":
    main()
