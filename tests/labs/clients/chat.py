"""Sends a message to a WebSocket, and prints the answer."""

import asyncio
import sys

import websockets


async def main():
    async with websockets.connect(sys.argv[1]) as chat:
        await chat.send(sys.argv[2])
        print(await chat.recv())


asyncio.run(main())
