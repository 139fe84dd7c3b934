import asyncio
import json
import os
import re
import subprocess
import sys

import pytest
from support import DEVCONTAINER, exists, run, saved_in

import mcp
from sandboxctl import Sandbox

FLAGS = ["--image", DEVCONTAINER, "--network", "none"]


def connect(*flags, **options):
    server = mcp.StdioServerParameters(command="sandboxctl", args=["mcp", *FLAGS, *flags], env=dict(os.environ))
    return mcp.Client(server, **options)


async def call(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_lists_and_calls_every_tool(repository, mode):
    name = f"mcp-{mode}-{os.getpid()}"
    async with connect("--mount", str(repository), "--apply", "--name", name, mode=mode) as client:
        assert client.protocol_version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
        assert "/workspace" in client.instructions
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["shell", "read_file", "write_file", "diff", "checkpoint", "checkpoints", "rollback", "fork"]
        assert await call(client, "diff") == "[no changes]"
        assert await call(client, "read_file", path="NOTES.md") == "old\n"
        await call(client, "write_file", path="NOTES.md", content="né\n")
        await call(client, "shell", command="word=kept")
        told = await call(client, "shell", fails=True, command=r"echo $word; printf '\xff' >&2; false")
        assert told == "kept\n[stderr]\n\ufffd\n[exit status 1]"
        assert "-old\n+né\n" in await call(client, "diff")
        assert (repository / "NOTES.md").read_text() == "old\n"
    assert (repository / "NOTES.md").read_text() == "né\n"
    assert not exists(name)


async def test_a_model_checkpoints_forks_and_rolls_back_a_sandbox_that_exists(repository):
    with Sandbox(image=DEVCONTAINER, network="none", mounts=[str(repository)], discard_work=True) as box:
        server = mcp.StdioServerParameters(command="sandboxctl", args=["mcp", box.name], env=dict(os.environ))
        async with mcp.Client(server) as client:
            assert "It has no network" in client.instructions
            await call(client, "shell", command="echo one >NOTES.md")
            assert await call(client, "checkpoint", label="one", workspace=True) == "[saved as one]"
            await call(client, "shell", command="echo two >NOTES.md")
            assert "-one\n+two\n" in await call(client, "diff", since="one")
            fork = f"{box.name}-retry"
            assert fork in await call(client, "fork", **{"from": "one", "name": "retry"})
            assert await call(client, "read_file", path="NOTES.md", sandbox=fork) == "one\n"
            assert fork in await call(client, "shell", fails=True, command="true", sandbox=box.name)
            assert "one of these: one" in await call(client, "rollback", fails=True, label="other")
            (repository / "users").write_text("")
            assert "the user has changed /workspace/users since" in await call(client, "rollback")
            assert (await call(client, "checkpoints")).split()[0] == "one"
        assert box.read_file("NOTES.md") == "one\n"
        assert not exists(fork)
        assert "cannot take the flags" in run("sh", "-c", f"sandboxctl mcp {box.name} --root 2>&1", status=125)


async def test_output_is_sized_for_a_model(repository):
    async with connect("--mount", str(repository), "--max-output", "1KiB", "--discard-work") as client:
        told = await call(client, "shell", command="seq 100000 | tee long; seq 500 >short; echo why >&2")
        assert re.fullmatch(r"(?s)1\n.*\[\d+ bytes left out\].*100000\n\[stderr\]\nwhy\n\[exit status 0\]", told)
        assert len(told) < 1100

        first, note = (await call(client, "read_file", path="short")).rsplit("\n", 1)
        rest = await call(client, "read_file", path="short", first_line=int(re.search(r"\d+", note)[0]))
        assert (first + "\n" + rest).split() == [str(n) for n in range(1, 501)]
        told = await call(client, "read_file", path="long", first_line=99998, line_count=1)
        assert told == "99998\n[read on with first_line 99999]"
        assert "ends before" in await call(client, "read_file", fails=True, path="short", first_line=501)
        assert "binary" in await call(client, "read_file", fails=True, path="/bin/ls")

        assert (await call(client, "diff")).startswith("added long +100000 -0\nadded short +500 -0\n")
        assert "bytes left out" in await call(client, "diff", paths=["long"])


async def test_the_model_cannot_widen_the_sandbox_and_its_commands_can_be_stopped():
    async with connect() as client:
        for widening in ("user", "image", "mounts", "network"):
            assert "no argument" in await call(client, "shell", fails=True, command="id", **{widening: "root"})
        assert "denied" in await call(client, "read_file", fails=True, path="/etc/shadow")
        assert "missing" in await call(client, "write_file", fails=True, path="x")
        assert "must fit" in await call(client, "shell", fails=True, command="id", timeout=-1)
        assert "timed out" in await call(client, "shell", fails=True, command="sleep 300", timeout=0.1)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(call(client, "shell", command="sleep 3000", timeout=3000), 0.5)
        assert await call(client, "shell", fails=True, command="pgrep sleep") == "[exit status 1]"


@pytest.mark.parametrize("ending", ["close", "terminate"])
def test_bad_lines_get_errors_and_the_end_saves_the_work(repository, ending):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["sandboxctl", "mcp", *FLAGS, "--mount", repository], text=True, **pipes) as server:

        def ask(line):
            print(line, file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        bad = ["{", "[" * 100_000, "[]", "x" * 17_000_000, '{"id":1,"method":"x"}', '{"id":1,"method":"tools/call"}']
        assert [ask(line)["error"]["code"] for line in bad] == [-32700, -32700, -32600, -32600, -32601, -32602]
        assert ask('\r\n{"id":"a","method":"ping"}\r') == {"jsonrpc": "2.0", "id": "a", "result": {}}
        touch = {"name": "shell", "arguments": {"command": "echo new >NOTES.md"}}
        assert not ask(json.dumps({"id": 2, "method": "tools/call", "params": touch}))["result"]["isError"]
        server.stdin.close() if ending == "close" else server.terminate()
        assert server.wait(60) == 0
        (saved,) = saved_in(repository)
        assert f"apply {saved.name}" in server.stderr.read()
    assert (repository / "NOTES.md").read_text() == "old\n"
    run("sandboxctl", "apply", saved.name)
    assert (repository / "NOTES.md").read_text() == "new\n"


def test_a_failed_start_ends_the_server_with_its_error():
    argv = ["sandboxctl", "mcp", "--image", "sandboxctl-local/missing", "--pull", "never"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        assert "sandboxctl-local/missing" in server.stderr.read()
        assert server.wait() == 125


def test_the_example(examples, repository):
    assert "+written by agent\n" in run(sys.executable, examples / "mcp_client.py", cwd=repository)
