"""Serves the routes of E2B's code interpreter in a sandbox, with a Jupyter kernel for each context.

`sandboxctl serve` checks a client's token before it passes a request on to here.
"""

from __future__ import annotations

import json
import os
import queue
import re
import select
import threading
import time
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from jupyter_client.manager import KernelManager

PORT = 49999
MAX_BODY = 64 * 1024 * 1024
MAX_CONTEXTS = 64
FORMATS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "application/pdf": "pdf",
    "application/json": "json",
    "application/javascript": "javascript",
}
SET_VARIABLES = "import os as _os; _old = {{name: _os.environ.get(name) for name in {0!r}}}; _os.environ.update({0!r})"
RESTORE_VARIABLES = "[_os.environ.pop(n, 0) if v is None else _os.environ.update({n: v}) for n, v in _old.items()]"


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def event_of(message: Any) -> Any:
    kind, content = message["msg_type"], message["content"]
    if kind == "stream":
        return {"type": content["name"], "text": content["text"], "timestamp": time.time_ns()}
    if kind == "execute_input":
        return {"type": "number_of_executions", "execution_count": content["execution_count"]}
    if kind == "error":
        traceback = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(content["traceback"]))
        return {"type": "error", "name": content["ename"], "value": content["evalue"], "traceback": traceback}
    if kind not in ("execute_result", "display_data"):
        return None
    data = content["data"]
    result = {FORMATS[name]: value for name, value in data.items() if name in FORMATS}
    extra = {name: value for name, value in data.items() if name not in FORMATS}
    return {"type": "result", "is_main_result": kind == "execute_result", "extra": extra, **result}


class Context:
    def __init__(self, cwd: str) -> None:
        if not os.path.isdir(cwd):
            raise RefusalError(400, f"the folder {cwd!r} does not exist")
        self.info = {"id": str(uuid.uuid4()), "language": "python", "cwd": cwd}
        self.turn = threading.Lock()
        self.manager = KernelManager(kernel_name="python3")
        self.manager.start_kernel(cwd=cwd)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=60)

    def restart(self) -> None:
        self.manager.restart_kernel(now=True)
        self.client.wait_for_ready(timeout=60)

    def close(self) -> None:
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def execute(self, code: str, variables: dict[str, str]) -> Iterator[Any]:
        """Gives each event, and None while it waits."""
        if variables:
            self.client.execute(SET_VARIABLES.format(variables), silent=True)
        request = self.client.execute(code, allow_stdin=False, stop_on_error=False)
        if variables:
            self.client.execute(RESTORE_VARIABLES, silent=True)
        while True:
            try:
                message = self.client.get_iopub_msg(timeout=0.2)
            except queue.Empty:
                if not self.manager.is_alive():
                    self.restart()
                    value = "the kernel has died, and a new one has none of its variables"
                    yield {"type": "error", "name": "DeadKernelError", "value": value, "traceback": ""}
                    return
                yield None
                continue
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                return
            yield event_of(message)


contexts: dict[str, Context] = {}


def add_context(cwd: str) -> Context:
    if len(contexts) >= MAX_CONTEXTS:
        raise RefusalError(429, f"there are {MAX_CONTEXTS} contexts; remove one")
    context = Context(cwd)
    contexts[context.info["id"]] = context
    return context


def find_context(name: str) -> Context:
    if name not in contexts:
        raise RefusalError(404, f"there is no context {name!r}")
    return contexts[name]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    default: Context

    def log_message(self, *_: Any) -> None:
        pass

    def reply(self, status: int, value: Any) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def read_request(self) -> Any:
        size = int(self.headers.get("Content-Length", 0))
        if size > MAX_BODY:
            raise RefusalError(413, "the body is over 64 MiB")
        request = json.loads(self.rfile.read(size) or "{}")
        if request.get("language") not in (None, "python", "bash" if self.path == "/execute" else None):
            raise RefusalError(400, "this interpreter has contexts for python, and also runs bash")
        return request

    def send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def execute(self, request: Any) -> None:
        context = find_context(request["context_id"]) if request.get("context_id") else self.default
        code = ("%%bash\n" if request.get("language") == "bash" else "") + request["code"]
        self.send_response(200)
        self.send_header("Content-Type", "application/x-ndjson")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with context.turn:
            try:
                for event in context.execute(code, request.get("env_vars") or {}):
                    if event:
                        self.send_chunk(json.dumps(event).encode() + b"\n")
                    # A connection carries one request, so anything to read is its end.
                    if select.select([self.connection], [], [], 0)[0]:
                        raise ConnectionError
                self.send_chunk(b"")
            except ConnectionError:
                context.manager.interrupt_kernel()

    def route(self, request: Any) -> None:
        parts = self.path.split("/")
        name = parts.pop(2) if len(parts) > 2 else ""
        route = f"{self.command} {'/'.join(parts)}"
        if route == "POST /execute":
            self.execute(request)
        elif route == "GET /health":
            self.reply(200, "OK")
        elif route == "GET /contexts":
            self.reply(200, [context.info for context in list(contexts.values())])
        elif route == "POST /contexts":
            self.reply(200, add_context(request.get("cwd") or os.getcwd()).info)
        elif route == "POST /contexts/restart":
            context = find_context(name)
            context.manager.interrupt_kernel()
            with context.turn:
                context.restart()
            self.reply(200, None)
        elif route == "DELETE /contexts" and find_context(name) is not self.default:
            context = contexts.pop(name)
            context.manager.interrupt_kernel()
            with context.turn:
                context.close()
            self.reply(200, None)
        else:
            raise RefusalError(400, f"the interpreter cannot do {self.command} {self.path}")

    def answer(self) -> None:
        self.close_connection = True
        try:
            self.route(self.read_request())
        except RefusalError as refusal:
            self.reply(refusal.status, {"code": refusal.status, "message": str(refusal)})
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            self.reply(400, {"code": 400, "message": f"the request is malformed: {error!r}"})

    do_GET = do_POST = do_DELETE = answer


if __name__ == "__main__":
    Handler.default = add_context(os.getcwd())
    ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
