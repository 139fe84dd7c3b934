"""What several adapters need."""

import os
import posixpath
from collections.abc import Sequence

from .. import FileError, Sandbox, Spec

# A task is written for its image's user, who is nearly always root.
TASK_SPEC = Spec(name="", root=True, discard_work=True, plain_env=True)


def with_merged_streams(argv: Sequence[str]) -> list[str]:
    """Only one pipe keeps the order of what a program writes to stdout and stderr."""
    return ["bash", "-c", 'exec -- "$@" 2>&1', "bash", *argv]


def upload(box: Sandbox, source: str | os.PathLike[str], target: str) -> None:
    """Copies a file to `target`, or a folder's content into it, and makes the missing parents."""
    is_folder = os.path.isdir(source)
    made = box.exec(["mkdir", "-p", "--", target if is_folder else posixpath.dirname(target) or "."])
    if not made.ok:
        raise FileError("permission_denied", f"cannot upload to {target!r}: {made.stderr.strip()}")
    box.copy_in(os.path.join(source, ".") if is_folder else source, target, follow_link=True)
