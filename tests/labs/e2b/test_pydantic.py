import pytest
from e2b import AsyncSandbox
from pydantic_ai.workspaces.conformance import WorkspaceBackendSuite
from pydantic_ai_harness.e2b_sandbox import E2BSandboxBackend


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def destroy(backend):
    if backend.ref:
        await AsyncSandbox.kill(backend.ref.id)


class TestConformance(WorkspaceBackendSuite):
    @pytest.fixture
    async def backend(self):
        made = E2BSandboxBackend()
        yield made
        await destroy(made)

    @pytest.fixture
    def fresh_backend(self):
        return E2BSandboxBackend

    @pytest.fixture
    def attach_backend(self):
        return lambda ref: E2BSandboxBackend(ref=ref)

    @pytest.fixture
    def destroy_environment(self):
        return destroy
