"""The four built-in agents, as their makers ship them, against a stand-in model."""

import base64
import json
import shlex
import subprocess
import time
from http.server import BaseHTTPRequestHandler

import pytest
from lab import PROGRAM, wait_until
from scripted_model import LAST_WORDS, Script, handler_for, serving
from stand_in_internet import Internet

KEY = "real-key-5d41402abc4b2a76"
PROMPT = "Mend the file."
WORK = ["echo mended >edited", "grep -x mended edited && echo the-test-$((1 + 1))-passed", "git commit -qam second"]
AIDER_REPLY = f"edited\n```\nmended\n```\n{LAST_WORDS}"
AIDER_FLAGS = ["--edit-format", "whole", "--auto-test", "--test-cmd", WORK[1], "edited"]
# It prints where the word on stdin is found. That comes reversed, so that the search does not find itself.
SEARCH = r"""
import glob, os, re, subprocess, sys
word = sys.stdin.read()[::-1].encode()
folders = [f"/{name}" for name in os.listdir("/") if name not in ("proc", "sys", "usr", "bin", "sbin", "lib")]
subprocess.run(["grep", "-rlsF", "-D", "skip", "-f", "-", *folders], input=word)
for process in set(glob.glob("/proc/[0-9]*")) - {f"/proc/{os.getpid()}"}:
    with open(f"{process}/mem", "rb", 0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", open(f"{process}/maps").read(), re.M):
            for at in range(int(start, 16), min(int(end, 16), int(start, 16) + (1 << 29)), 1 << 24):
                if word in os.pread(memory.fileno(), min(int(end, 16) - at, (1 << 24) + 99), at):
                    print("memory of", open(f"{process}/comm").read())
"""


def script_for(agent):
    if agent == "claude":
        return Script("Bash", [{"command": line} for line in WORK])
    if agent == "codex":
        return Script("exec_command", [{"cmd": line} for line in WORK])
    if agent == "aider":
        return Script("", [], AIDER_REPLY)
    return Script("bash", [{"command": line} for line in (*WORK, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")])


def command_for(lab, agent, *flags):
    model = {"claude": [], "codex": ["--model", "stand-in"]}.get(agent, ["--model", "openai/stand-in"])
    spec = ["--image", "sandboxctl-local/agents", "--pull", "never", "--name", lab.name]
    return [str(PROGRAM), "agent", agent, *model, *spec, *flags, "--", *(AIDER_FLAGS if agent == "aider" else [])]


@pytest.fixture(params=["claude", "codex", "aider", "mini-swe-agent"])
def agent(request):
    return request.param


@pytest.fixture
def script(lab, index, agent):
    script = script_for(agent)
    with serving(script) as url:
        maker = "ANTHROPIC" if agent == "claude" else "OPENAI"
        lab.env |= index | {f"{maker}_API_KEY": KEY, f"{maker}_BASE_URL": url if agent == "claude" else f"{url}/v1"}
        yield script


class Tmux:
    def __init__(self, lab, command):
        self.lab, self.program = lab, ("tmux", "-S", lab.scratch / "tmux")
        line = f"{shlex.join(command)}; echo status $?; cat"
        lab.run("env", "LANG=C.UTF-8", *self.program, "new-session", "-d", "-x", "150", "-y", "100", line)

    def screen(self):
        return self.lab.run(*self.program, "capture-pane", "-p", "-J")

    def expect(self, text):
        try:
            wait_until(lambda: text in self.screen())
        except AssertionError:
            pytest.fail(f"the screen never showed {text!r}:\n{self.screen()}")

    def enter(self, text, *keys):
        self.lab.run(*self.program, "send-keys", "-l", text)
        self.expect(text)
        self.lab.run(*self.program, "send-keys", *keys, "Enter")

    def close(self):
        subprocess.run([*self.program, "kill-server"], check=False)


def assert_work_is_merged(lab, script):
    assert lab.files() == {"edited": "mended\n", "removed": "removed\n", "moved": "moved\n"}
    assert lab.run("git", "status", "--porcelain") == ""
    assert lab.run("git", "rev-list", "--count", "main") == "2\n"
    assert {headers.get("x-api-key") or headers["authorization"].split()[1] for headers in script.headers} == {KEY}
    entries = [json.loads(line) for line in lab.cli("audit", lab.name, "--json").splitlines()]
    counted = [(one["input_tokens"], one["output_tokens"]) for one in entries if one["event"] == "usage"]
    assert sorted(counted) == sorted((turn.input_tokens, turn.output_tokens) for turn in script.turns)
    lab.assert_nothing_is_left()


def test_headless(lab, agent, script):
    output = lab.run(*command_for(lab, agent, "-p", PROMPT, "--apply"))
    assert LAST_WORDS in output
    assert "the-test-2-passed" in output + json.dumps(script.results)
    assert_work_is_merged(lab, script)


def test_in_a_terminal(lab, agent, script):
    prompt, leave = {
        "claude": ("bypass permissions on", "/exit"),
        "codex": ("stand-in", "/quit"),
        "aider": ("whole edit format", "/exit"),
        "mini-swe-agent": ("What do you want to do?", ""),
    }[agent]
    terminal = Tmux(lab, command_for(lab, agent, "--cap-add", "SYS_PTRACE"))
    try:
        terminal.expect(prompt)
        # Codex would take a quick Enter for part of a paste, and mini-swe-agent takes several lines.
        terminal.enter(PROMPT, "Escape" if agent == "mini-swe-agent" else "End")
        terminal.expect({"mini-swe-agent": "Agent wants to finish", "aider": "the-test-2"}.get(agent, LAST_WORDS))

        def search(word):
            command = [PROGRAM, "exec", lab.name, "--user", "root", "-i", "--", "python3", "-c", SEARCH]
            return subprocess.run(command, env=lab.env, input=word[::-1], capture_output=True, text=True, check=True)

        # That it finds the prompt shows that it would find the key.
        assert "memory of" in search(PROMPT).stdout
        assert search(KEY).stdout == ""
        terminal.enter(leave, "End")
        terminal.expect("[m]erge")
        terminal.enter("merge")
        terminal.expect("status 0")
    finally:
        terminal.close()
    assert_work_is_merged(lab, script)


@pytest.mark.parametrize("agent", ["claude", "codex", "aider"])
@pytest.mark.parametrize("first_ending", [[], ["--apply"]])
def test_a_second_run_has_the_conversation(lab, agent, script, first_ending):
    lab.run(*command_for(lab, agent, "-p", PROMPT, *first_ending))
    script.requests.clear()
    lab.run(*command_for(lab, agent, "-p", "Is it done?", "--continue", "--apply"))
    assert any("Is it done?" in text and PROMPT in text for text in map(json.dumps, script.requests))
    assert lab.files()["edited"] == "mended\n"
    lab.assert_nothing_is_left()


def token_that_expires(at):
    return "e30." + base64.urlsafe_b64encode(json.dumps({"exp": int(at)}).encode()).decode().rstrip("=") + ".real"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_subscription_is_refreshed_on_the_host(lab, index, agent):
    fresh, script = token_that_expires(time.time() + 3600), script_for(agent)
    model_host, login_host = "api.anthropic.com", "platform.claude.com"
    file = lab.scratch / "home/.claude/.credentials.json"
    login = {"claudeAiOauth": {"accessToken": "old-access", "refreshToken": "refresh-1", "expiresAt": 1}}
    if agent == "codex":
        model_host, login_host, file = "chatgpt.com", "auth.openai.com", lab.scratch / "home/.codex/auth.json"
        login = {"tokens": {"access_token": token_that_expires(1), "refresh_token": "refresh-1", "account_id": "ours"}}
    file.parent.mkdir()
    file.write_text(json.dumps(login))

    class Tokens(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200 if request["refresh_token"] == "refresh-1" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": fresh, "refresh_token": "refresh-2"}).encode())

    with Internet(lab.scratch, [model_host, login_host]) as internet:
        internet.serve_https(model_host, handler_for(script))
        internet.serve_https(login_host, Tokens)
        lab.env |= index | internet.env
        assert LAST_WORDS in lab.run(*command_for(lab, agent, "-p", PROMPT, "--apply"))
    assert "refresh-2" in file.read_text()
    assert {headers["authorization"] for headers in script.headers} == {f"Bearer {fresh}"}
    last = script.headers[-1]
    if agent == "claude":
        assert "oauth" in last["anthropic-beta"]
    else:
        assert (last[":path"], last["chatgpt-account-id"]) == ("/backend-api/codex/responses", "ours")
