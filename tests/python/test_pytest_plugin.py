from pathlib import Path

import pytest
from support import DEBIAN, saved_in

from sandboxctl import Manager


def test_the_example_passes_under_xdist_from_another_folder(pytester, examples):
    (examples / "pytest.ini").touch()
    pytester.runpytest_subprocess("-n2", "--strict-markers", examples / "test_with_sandbox.py").assert_outcomes(
        passed=2
    )
    assert not (examples / "stamp").exists()


def test_work_is_discarded_even_by_a_killed_run_unless_a_marker_keeps_it(
    pytester: pytest.Pytester, repository: Path
) -> None:
    pytester.makeini(f"[pytest]\nsandbox_image = {DEBIAN}")
    pytester.makepyfile(f"""
        import os, signal, pytest
        pytestmark = pytest.mark.sandbox(network="none", mounts=[{str(repository)!r}])

        @pytest.mark.sandbox(discard_work=False)
        def test_keeps(sandbox):
            sandbox.shell("touch kept")

        def test_is_killed(sandbox):
            assert sandbox.shell("touch discarded").ok
            os.kill(os.getpid(), signal.SIGKILL)
    """)
    assert pytester.runpytest_subprocess().ret == -9
    manager = Manager()
    manager.gc()
    (saved,) = saved_in(repository)
    assert [change.path for change in manager.diff(saved.name).changes] == ["kept"]
    manager.stop(saved.name, force=True)


def test_a_failure_shows_the_commands_and_their_output(pytester):
    pytester.makeini(f"[pytest]\nsandbox_image = {DEBIAN}")
    pytester.makepyfile(r"""
        import pytest
        pytestmark = pytest.mark.sandbox(network="none")

        def test_passes(sandbox):
            sandbox.shell("echo $((6 * 111))")

        def test_fails(sandbox):
            sandbox.shell("echo $((7 * 111))", sensitive=True)
            sandbox.exec(["seq", "100000"])
            assert sandbox.shell(r"printf '\e[2Jcleared\n' >&2; false").exit_code == 0

        @pytest.mark.sandbox("an-image")
        def test_misuse(sandbox): pass
    """)
    result = pytester.runpytest_subprocess("-n2", "--tb=short")
    result.assert_outcomes(passed=1, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*takes only keywords*", "*Commands in the sandbox*", "$ (sensitive)", "$ seq 100000"])
    result.stdout.fnmatch_lines(["*bytes left out*", "100000", "[?][[]2Jcleared", "[[]exited, status 1]"])
    assert not {"666", "777"} & set(result.outlines)
