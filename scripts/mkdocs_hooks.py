"""Adds to the site what is not in docs/: the reference, which comes from the source, and the files that pages link to.

It needs `sandboxctl` on PATH.
"""

import os
import re
import subprocess
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
MOVED = {
    ROOT / "README.md": "overview.md",
    ROOT / "CONTRIBUTING.md": "contributing.md",
    ROOT / "CHANGELOG.md": "changelog.md",
}
LINK = re.compile(r"(?<=\]\()(?!\w+://)[^#)\s]+(?=[#)])")


def listing(path: Path, language: str = "") -> str:
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    return "".join(
        f"\n## {file.relative_to(path.parent)}\n\n````{language}\n{file.read_text()}````\n" for file in files
    )


def reference_pages() -> dict[str, str]:
    adapters = sorted(path.stem for path in ROOT.glob("python/sandboxctl/adapters/[a-z]*.py"))
    modules = ["sandboxctl", *(f"sandboxctl.adapters.{name}" for name in adapters)]
    return {
        "generated/cli.md": subprocess.check_output(["sandboxctl", "manual", "--markdown"], text=True),
        "generated/cpp.md": "# C++\n" + listing(ROOT / "include/sandboxctl", "cpp"),
        "generated/python.md": "# Python\n"
        + "".join(f"\n::: {module}\n    options:\n      show_root_heading: true\n" for module in modules),
    }


def relinked(source: Path, address: str, pages: dict[str, str]) -> str:
    """Gives a page with its links led to the site's own pages, and adds to `pages` those that it lacks."""

    def relink(link: re.Match[str]) -> str:
        target = (source.parent / link[0]).resolve()
        if target.is_relative_to(DOCS):
            place = str(target.relative_to(DOCS))
        elif not (place := MOVED.get(target, "")):
            # MkDocs leaves out a folder whose name starts with a dot.
            place = f"source/{str(target.relative_to(ROOT)).lstrip('.')}.md"
            pages[place] = f"# {target.relative_to(ROOT)}\n{listing(target)}"
        return os.path.relpath(place, Path(address).parent)

    return LINK.sub(relink, source.read_text())


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = reference_pages()
    written = {DOCS / file.src_uri: file.src_uri for file in files.documentation_pages()}
    for source, address in (written | MOVED).items():
        pages[address] = relinked(source, address, pages)
    for address, content in pages.items():
        if replaced := files.get_file_from_path(address):
            files.remove(replaced)
        files.append(File.generated(config, address, content=content))
    return files
