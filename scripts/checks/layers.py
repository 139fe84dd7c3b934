#!/usr/bin/env python3
"""Checks the rules of docs/design/architecture.md on which folder of src/ may know what."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'^#include "(\w+)/([^"]*)"', re.MULTILINE)
COMMENT_OR_STRING = re.compile(r"""//[^\n]*|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
# A Dockerfile is a format that users write, whichever engine builds it.
ENGINE_IN_NAME = re.compile(
    r"\w*(?:docker(?!file|ignore)|podman|kube|cluster|(?<![a-z])pods?(?![a-z]))\w*", re.IGNORECASE
)
ENGINE_AS_VALUE = re.compile(r'"(?:Docker|Podman|Kubernetes|k8s://)"')
RAW_SERVER_CALL = re.compile(r"\bnet::Request\b|\bcall\(\s*\{")


def faults_of_includes(folder: str, text: str, layers: list[str]) -> Iterator[str]:
    for used, path in INCLUDE.findall(text):
        if used in layers and layers.index(used) > layers.index(folder):
            yield f"it includes {used}/{path}, from a layer above its own"
        if used == "backend" and folder != "backend" and ("/" in path or path == "exec_backend.h"):
            yield f"it includes {used}/{path}, which is private to the back ends"


def faults_of_code(folder: str, text: str) -> Iterator[str]:
    if folder == "backend":
        return
    code = COMMENT_OR_STRING.sub("", text)
    for name in sorted({*ENGINE_IN_NAME.findall(code), *ENGINE_AS_VALUE.findall(text)}):
        yield f"it names an engine in {name}; ask backend::Features instead"
    if folder not in ("net", "client") and RAW_SERVER_CALL.search(code):
        yield "it makes a raw call to the server; add a method to client::Client instead"


def main() -> int:
    layers = re.findall(r"add_subdirectory\(src/(\w+)\)", (ROOT / "CMakeLists.txt").read_text())
    faults = []
    for file in sorted([*ROOT.glob("src/**/*.h"), *ROOT.glob("src/**/*.cpp")]):
        path, text = file.relative_to(ROOT), file.read_text()
        folder = path.parts[1]
        found = [*faults_of_includes(folder, text, layers), *faults_of_code(folder, text)]
        faults += [f"{path}: {fault}" for fault in found]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
