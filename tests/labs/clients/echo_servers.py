"""A gRPC and a WebSocket server. Each sends back what it gets, and the caller's Authorization."""

import asyncio
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import websockets


def repeat(messages, context):
    login = dict(context.invocation_metadata()).get("authorization", "none")
    context.set_trailing_metadata([("echo", login)])
    yield from messages
    # This is a Words, in the wire format of protobuf.
    yield bytes([0x0A, len(login)]) + login.encode()


async def chat(client):
    async for message in client:
        # Each letter is a frame.
        await client.send(list(f"{message} {client.request_headers.get('Authorization')}"))


async def main():
    server = grpc.server(ThreadPoolExecutor())
    methods = {"Repeat": grpc.stream_stream_rpc_method_handler(repeat)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Echo", methods)])
    keys = [(Path("tls.key").read_bytes(), Path("tls.pem").read_bytes())]
    server.add_secure_port("127.0.0.1:5001", grpc.ssl_server_credentials(keys))
    server.start()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("tls.pem", "tls.key")
    async with websockets.serve(chat, "127.0.0.1", 5002, ssl=context):
        await asyncio.Future()


asyncio.run(main())
