"""A stand-in for a model, on the loopback. It makes given tool calls in turn, and then ends.

It speaks Anthropic's Messages, and OpenAI's Responses and Chat Completions.
"""

import json
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]
LAST_WORDS = "The work is finished."


@dataclass
class Turn:
    """A reply calls the tool if it has `arguments`, and otherwise says `text`."""

    id: str
    model: str
    tool: str
    arguments: Json | None
    text: str
    input_tokens: int
    output_tokens: int


def tool_results(request: Json) -> list[Json]:
    items = request.get("messages") or request["input"]
    blocks = [block for item in items if isinstance(item.get("content"), list) for block in item["content"]]
    kinds = ("tool_result", "function_call_output")
    return [one for one in (*items, *blocks) if one.get("type") in kinds or one.get("role") == "tool"]


@dataclass
class Script:
    tool: str
    inputs: list[Json]
    text: str = LAST_WORDS
    results: list[Json] = field(default_factory=list)
    """What the agent has sent back for each call."""
    requests: list[Json] = field(default_factory=list)
    headers: list[dict[str, str]] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    """If there are any, it lists them, and wants `key` for that."""
    key: str = ""
    events: list[Json] = field(default_factory=list)
    """If there are any, each stream has these."""
    hides_usage: bool = False
    """A stream of completions then tells its usage only on request, as OpenAI's does."""

    def next_turn(self, request: Json) -> Turn:
        self.requests.append(request)
        arguments = None
        # An agent also asks for titles and summaries, and offers no tool then.
        if any(tool.get("function", tool).get("name") == self.tool for tool in request.get("tools") or ()):
            self.results = results = tool_results(request)
            arguments = next(iter(self.inputs[len(results) :]), None)
        number = len(self.requests)
        tokens = random.Random(number).sample(range(1, 5000), 2)
        self.turns.append(turn := Turn(f"call_{number}", request["model"], self.tool, arguments, self.text, *tokens))
        return turn


def message_of(turn: Turn) -> Json:
    block: Json = {"type": "text", "text": turn.text}
    if turn.arguments is not None:
        block = {"type": "tool_use", "id": turn.id, "name": turn.tool, "input": turn.arguments}
    usage = {"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens}
    reason = "end_turn" if turn.arguments is None else "tool_use"
    about = {"id": f"msg_{turn.id}", "type": "message", "role": "assistant", "model": turn.model}
    return about | {"content": [block], "stop_reason": reason, "usage": usage}


def message_events(turn: Turn) -> Iterator[Json]:
    message = message_of(turn)
    usage = {"input_tokens": turn.input_tokens, "output_tokens": 1}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": usage}}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text}
    if turn.arguments is not None:
        block = message["content"][0] | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": message["stop_reason"]}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": turn.output_tokens}}
    yield {"type": "message_stop"}


def response_of(turn: Turn) -> Json:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn.text}]}
    if turn.arguments is not None:
        item = {"type": "function_call", "call_id": turn.id, "name": turn.tool, "arguments": json.dumps(turn.arguments)}
    usage = {"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens}
    usage["total_tokens"] = sum(usage.values())
    return {"id": f"resp_{turn.id}", "model": turn.model, "output": [item | {"id": f"item_{turn.id}"}], "usage": usage}


def response_events(turn: Turn) -> Iterator[Json]:
    response = response_of(turn)
    yield {"type": "response.created", "response": {"id": response["id"]}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": response["output"][0]}
    yield {"type": "response.completed", "response": response}


def completion_of(turn: Turn) -> Json:
    message: Json = {"role": "assistant", "content": turn.text}
    if turn.arguments is not None:
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        message["tool_calls"] = [{"index": 0, "id": turn.id, "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "stop" if turn.arguments is None else "tool_calls"}
    usage = {"prompt_tokens": turn.input_tokens, "completion_tokens": turn.output_tokens}
    usage["total_tokens"] = sum(usage.values())
    about = {"id": turn.id, "object": "chat.completion", "created": 0, "model": turn.model}
    return about | {"choices": [choice], "usage": usage}


def completion_events(turn: Turn) -> Iterator[Json]:
    whole = completion_of(turn) | {"object": "chat.completion.chunk"}
    choice = whole["choices"][0]
    yield whole | {"choices": [{"index": 0, "delta": choice["message"]}], "usage": None}
    yield whole | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}], "usage": None}
    yield whole | {"choices": []}


FORMS: dict[str, tuple[Callable[[Turn], Json], Callable[[Turn], Iterator[Json]]]] = {
    "messages": (message_of, message_events),
    "responses": (response_of, response_events),
    "completions": (completion_of, completion_events),
}


def handler_for(script: Script) -> type[BaseHTTPRequestHandler]:
    class Model(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if not script.models or self.path.partition("?")[0] != "/v1/models":
                self.send_error(404)
                return
            self.send_response(200 if script.key in str(self.headers) else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"data": [{"id": name} for name in script.models]}).encode())

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            form = FORMS.get(self.path.partition("?")[0].rpartition("/")[2])
            if form is None:
                self.send_error(404)
                return
            script.headers.append({name.lower(): value for name, value in self.headers.items()} | {":path": self.path})
            turn = script.next_turn(request)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
            self.end_headers()
            if not request.get("stream"):
                self.wfile.write(json.dumps(form[0](turn)).encode())
                return
            for event in script.events or form[1](turn):
                if event.get("choices") == [] and script.hides_usage and not request.get("stream_options"):
                    continue
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    return Model


@contextmanager
def running(server: ThreadingHTTPServer) -> Iterator[int]:
    """Gives the port."""
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def serving(script: Script) -> Iterator[str]:
    """Gives the base URL."""
    with running(ThreadingHTTPServer(("127.0.0.1", 0), handler_for(script))) as port:
        yield f"http://127.0.0.1:{port}"
