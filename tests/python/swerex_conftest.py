"""The conftest.py that SWE-ReX's sdist leaves out, with our runtime where it has its HTTP client."""

import pytest
import pytest_asyncio
from swerex.runtime.abstract import BashAction as _Action  # noqa: F401
from swerex.runtime.abstract import Command as _Command  # noqa: F401
from swerex.runtime.abstract import CreateBashSessionRequest

from sandboxctl import Mount
from sandboxctl.adapters.swerex import SandboxctlDeployment, SandboxctlRuntime


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def shared_sandbox(tmp_path_factory):
    # The tests take the runtime's files for the host's.
    folder = tmp_path_factory.getbasetemp()
    deployment = SandboxctlDeployment(
        image="sandboxctl-local/devcontainer", network="none", mounts=[Mount(folder, str(folder), "rw")]
    )
    await deployment.start()
    await deployment.runtime.sandbox.exec(["ln", "-s", "python3", "/usr/bin/python"], user="root")
    yield deployment.runtime.sandbox
    await deployment.stop()


@pytest.fixture
async def remote_runtime(shared_sandbox):
    runtime = SandboxctlRuntime(shared_sandbox)
    yield runtime
    await runtime.close()


@pytest.fixture
async def runtime_with_default_session(remote_runtime):
    await remote_runtime.create_session(CreateBashSessionRequest())
    return remote_runtime
