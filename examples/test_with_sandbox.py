"""usage: pytest test_with_sandbox.py"""

import pytest

from sandboxctl import Sandbox

pytestmark = pytest.mark.sandbox(image="ubuntu:24.04", network="none")


def test_the_shell_keeps_its_state(sandbox: Sandbox) -> None:
    sandbox.shell("cd /tmp")
    assert sandbox.shell("pwd").stdout == "/tmp\n"


@pytest.mark.sandbox(mounts=["."])
def test_a_script_changes_only_its_own_file(sandbox: Sandbox) -> None:
    assert sandbox.shell("date >stamp").ok
    assert [change.path for change in sandbox.diff().changes] == ["stamp"]
