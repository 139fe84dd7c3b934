"""Claude Code ends an MCP server with SIGINT, and with SIGKILL half a second later."""

import importlib.metadata
import json

from lab import FLAGS, PROGRAM, Lab
from scripted_model import LAST_WORDS, Script, serving
from stand_in_internet import require_only_loopback

CLAUDE = str(importlib.metadata.distribution("claude-agent-sdk").locate_file("claude_agent_sdk/_bundled/claude"))
COMMANDS = [
    "mkdir many && for n in $(seq 3000); do echo $n >many/$n; done",
    "echo more >>edited && git add . && git commit -qm second",
    "echo loose >uncommitted",
]


def test_nothing_is_lost_when_claude_code_exits(lab: Lab) -> None:
    require_only_loopback()
    expected = lab.files() | {f"many/{n}": f"{n}\n" for n in range(1, 3001)}
    expected |= {"edited": "edited\nmore\n", "uncommitted": "loose\n"}
    server = {"command": str(PROGRAM), "args": ["mcp", "--apply", "--mount", ".", "--name", lab.name, *FLAGS]}
    script = Script("mcp__sandbox__shell", [{"command": command} for command in COMMANDS])
    config = json.dumps({"mcpServers": {"sandbox": server | {"env": lab.env}}})

    with serving(script) as url:
        variables = [
            f"ANTHROPIC_BASE_URL={url}",
            "ANTHROPIC_API_KEY=none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
        ]
        # Otherwise a model must search for an MCP tool before it is offered.
        variables.append("ENABLE_TOOL_SEARCH=false")
        options = ["--strict-mcp-config", "--mcp-config", config, "--allowedTools", script.tool]
        assert LAST_WORDS in lab.run("env", *variables, CLAUDE, "--print", "Do the work.", *options)
    assert ["[exit status 0]" in json.dumps(result) for result in script.results] == [True] * len(COMMANDS)

    lab.take_saved_work()
    assert lab.files() == expected
    assert lab.commits() == {"first", "second"}
    lab.assert_nothing_is_left()
