"""A stand-in for Anthropic's Messages API on the loopback. It makes given tool calls in turn, and then ends."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]
LAST_WORDS = "The work is finished."


@dataclass
class Script:
    tool: str
    inputs: list[Json]
    results: list[Json] = field(default_factory=list)
    """What the agent has sent back for each call."""

    def next_input(self, request: Json) -> Json | None:
        # An agent also asks for titles and summaries, and offers no tool then.
        if all(tool.get("name") != self.tool for tool in request.get("tools", ())):
            return None
        contents = [message["content"] for message in request["messages"] if isinstance(message["content"], list)]
        self.results = [block for content in contents for block in content if block["type"] == "tool_result"]
        return next(iter(self.inputs[len(self.results) :]), None)

    def events(self, request: Json) -> Iterator[tuple[str, Json]]:
        arguments = self.next_input(request)
        turn = len(request["messages"])
        message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": request["model"]}
        yield "message_start", {"message": message | {"content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}}
        block: Json = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": LAST_WORDS}
        if arguments is not None:
            block = {"type": "tool_use", "id": f"toolu_{turn}", "name": self.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        yield "content_block_start", {"index": 0, "content_block": block}
        yield "content_block_delta", {"index": 0, "delta": delta}
        yield "content_block_stop", {"index": 0}
        reason = "end_turn" if arguments is None else "tool_use"
        yield "message_delta", {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 1}}
        yield "message_stop", {}


@contextmanager
def serving(script: Script) -> Iterator[str]:
    """Gives the base URL."""

    class Messages(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not request.get("stream"):
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for kind, event in script.events(request):
                self.wfile.write(f"event: {kind}\ndata: {json.dumps(event | {'type': kind})}\n\n".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Messages) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
