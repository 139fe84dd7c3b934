"""Does what an MCP host does: starts the server on this folder, and calls its tools. Needs: pip install mcp"""

import asyncio
import os

import mcp


async def main() -> None:
    flags = ["--image", "ubuntu:24.04", "--mount", ".", "--network", "none", "--discard-work"]
    server = mcp.StdioServerParameters(command="sandboxctl", args=["mcp", *flags], env=dict(os.environ))
    async with mcp.Client(server) as client:
        await client.call_tool("shell", {"command": "echo written by $(id -un) >>NOTES.md"})
        for block in (await client.call_tool("diff", {})).content:
            print(getattr(block, "text", ""), end="")


asyncio.run(main())
