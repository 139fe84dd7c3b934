import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from support import OFFLINE, run
from swerex import exceptions
from swerex.runtime.abstract import BashAction, BashInterruptAction, Command, CreateBashSessionRequest

from sandboxctl.adapters.swerex import SandboxctlDeployment


def test_swerexs_own_tests_pass(tmp_path):
    (sdist,) = Path(sys.prefix).glob("swe_rex-*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path, filter="data")
    (tests,) = tmp_path.glob("*/tests")
    shutil.copy(Path(__file__).with_name("swerex_conftest.py"), tests / "conftest.py")
    (tests / "__init__.py").touch()
    (tests / "pytest.ini").write_text("[pytest]\nasyncio_mode = auto\n")
    # docs/how-to/integrations/swerex.md says why that test, and the other files, are left out.
    report = run("pytest", "-q", "test_execution.py", "-k", "not test_server_dead", cwd=tests)
    assert "48 passed, 1 deselected, 1 xfailed" in report


def test_the_example(examples):
    assert run(sys.executable, examples / "swerex_session.py") == "hello from agent\n"


@pytest.fixture
async def runtime():
    deployment = SandboxctlDeployment(**OFFLINE)
    with pytest.raises(exceptions.DeploymentNotStartedError):
        await deployment.is_alive()
    await deployment.start()
    yield (started := deployment.runtime)
    await deployment.stop()
    assert not await started.is_alive()


async def test_a_session_outlasts_what_confuses_a_prompt(runtime):
    async def shell(command, **options):
        reply = await runtime.run_in_session(BashAction(command=command, check="silent", **{"timeout": 30} | options))
        return reply.output, reply.exit_code

    await runtime.sandbox.write_file("/home/agent/rc", "sourced=yes; PROMPT_COMMAND='PS1=y'")
    await runtime.create_session(CreateBashSessionRequest(startup_source=["~/rc"], startup_timeout=30))
    assert await shell("echo $sourced; PS1=x; false") == ("yes\n", 1)
    assert await shell("echo $? !! '\t\x03é'") == ("1 !! \t\x03é\n", 0)
    assert await shell(f"wc -c <<<{'x' * 100_000}") == ("100001\n", 0)

    with pytest.raises(exceptions.CommandTimeoutError):
        await shell("until [ -e /tmp/go ]; do sleep 0.05; done; echo late; false", timeout=0.1)
    await runtime.execute(Command(command=["touch", "/tmp/go"]))
    assert await shell("echo next") == ("late\nnext\n", 0)

    # The child says so itself, since only then does it have the terminal.
    assert await shell("sh -c 'echo ready; exec sleep 300'", expect=["re.dy"]) == ("", None)
    await runtime.run_in_session(BashInterruptAction(timeout=2))
    assert (await shell("echo alive"))[0].strip() == "alive"
    with pytest.raises(exceptions.NoExitCodeError, match="has ended"):
        await shell("exit")


async def test_env_replaces_the_environment(runtime):
    assert (await runtime.execute(Command(command="env", env={"A": "1"}))).stdout == "A=1\n"
