"""A SWE-ReX session in a sandbox."""

import asyncio

from swerex.runtime.abstract import BashAction, CreateBashSessionRequest

from sandboxctl.adapters.swerex import SandboxctlDeployment


async def main() -> None:
    deployment = SandboxctlDeployment(image="ubuntu:24.04", network="none")
    await deployment.start()
    await deployment.runtime.create_session(CreateBashSessionRequest())
    await deployment.runtime.run_in_session(BashAction(command="greeting=hello"))
    reply = await deployment.runtime.run_in_session(BashAction(command="echo $greeting from $(id -un)"))
    print(reply.output, end="")
    await deployment.stop()


asyncio.run(main())
