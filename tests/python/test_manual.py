"""Runs the fenced examples of the README, the tutorial and the recipes as a reader would, and checks the others.

A block after "Save this as `NAME`:" is written to that file. An `sh` block must succeed, and a `console` block must
print what it shows. Only the names of images, sandboxes and packages and the model's URL are replaced.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import textwrap
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support import DEBIAN, DEVCONTAINER, run
from upstreams import MODEL_KEY, make_wheel

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
SAVE_AS = re.compile(r"[Ss]ave\s+this\s+as\s+`([^`]+)`:\s*\Z")
COMMIT_ID = re.compile(r"\b[0-9a-f]{12}\b")


@dataclass
class Block:
    language: str
    text: str
    heading: str
    file: str | None


def blocks_of(page):
    source = (ROOT / page).read_text()
    blocks, heading, end = [], "", 0
    for fence in FENCE.finditer(source):
        prose, end = source[end : fence.start()], fence.end()
        heading = [heading, *re.findall(r"^#+ (.*)", prose, re.M)][-1]
        file = SAVE_AS.search(prose)
        blocks.append(Block(fence[1], fence[2], heading, file and file[1]))
    assert blocks, f"{page} has no examples"
    return blocks


class Reader:
    """Follows examples in one folder. A `cd` lasts from one block to the next."""

    def __init__(self, folder):
        self.folder = folder
        self.name = f"manual-{secrets.token_hex(4)}"
        self.words = {"demo": self.name, "python:3.12": DEVCONTAINER, "ubuntu:24.04": DEBIAN}

    def localised(self, text):
        for word, replacement in self.words.items():
            text = re.sub(rf"\b{re.escape(word)}\b", replacement, text)
        return text

    def sh(self, script):
        return run("bash", "-eo", "pipefail", "-c", script, cwd=self.folder, stdin=subprocess.DEVNULL)

    def check_transcript(self, transcript):
        for step in re.split(r"^\$ ", transcript, flags=re.M)[1:]:
            command, _, shown = step.partition("\n")
            status = 124 if "timed out" in shown else 22 if "curl: (22)" in shown else 0
            printed = run("bash", "-c", f"exec 2>&1; {command}", cwd=self.folder, status=status)
            pattern = ".*".join(map(re.escape, COMMIT_ID.sub("ID", shown).split("...")))
            assert re.fullmatch(pattern, COMMIT_ID.sub("ID", printed)), f"$ {command}\n{printed}"

    def follow(self, blocks):
        for block in blocks:
            text = self.localised(block.text)
            if block.file:
                (self.folder / block.file).write_text(text)
            elif block.language == "console":
                self.check_transcript(text)
            else:
                assert block.language == "sh", f"cannot run the {block.language} block under '{block.heading}'"
                self.folder = Path(self.sh(f"{text}echo; pwd").splitlines()[-1])


@pytest.fixture
def reader(tmp_path, monkeypatch):
    config = tmp_path / "gitconfig"
    config.write_text("[user]\nname = User\nemail = user@example.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    (tmp_path / "project").mkdir()
    reader = Reader(tmp_path / "project")
    yield reader
    left = run("sandboxctl", "ls")
    run("sandboxctl", "stop", "--force", reader.name)
    assert reader.name not in left, "the page leaves its sandbox behind"


@pytest.fixture
def model(monkeypatch):
    """Gives its `replies` in turn to whoever has the real key, and keeps the `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if (self.path, self.headers["Authorization"]) != ("/v1/chat/completions", f"Bearer {MODEL_KEY}"):
                self.send_error(401)
                return
            server.requests.append(request)
            body = json.dumps({"choices": [{"message": {"content": server.replies.pop(0)}}]}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def derive_image():
    """Makes images for one test. Those that sandboxctl derives from them inherit the label, and are removed too."""
    label = f"manual-test={secrets.token_hex(8)}"

    def derive(base, *options, files=None):
        tag = f"sandboxctl-local/manual-{secrets.token_hex(4)}"
        container = run("docker", "create", "--pull", "never", "--label", label, *options, base).strip()
        try:
            if files:
                run("docker", "cp", f"{files}/.", f"{container}:/")
            run("docker", "commit", container, tag)
        finally:
            run("docker", "rm", container)
        return tag

    yield derive
    for image in run("docker", "images", "--filter", f"label={label}", "--format", "{{.Repository}}:{{.Tag}}").split():
        if "<none>" not in image:
            run("docker", "rmi", image)


def readme_blocks():
    """The labs run the first block, and the second builds and tests the project. The last is a fragment of C++."""
    blocks = blocks_of("README.md")
    assert [block.language for block in blocks] == ["sh", "sh", "sh", "console", "python", "cpp"]
    return dict(zip(["agent", "install", "inside", "outside", "python", "cpp"], blocks, strict=True))


def test_the_readme_runs_an_agent_inside(reader):
    (reader.folder / "agent.py").write_text("open('notes.txt', 'w').write('hello')")
    reader.follow([readme_blocks()["inside"]])
    assert (reader.folder / "notes.txt").read_text() == "hello"


def test_the_readme_drives_a_sandbox_from_outside(reader):
    reader.words["box"] = reader.name
    reader.follow([readme_blocks()["outside"]])
    assert (reader.folder / "notes.txt").read_text() == "hello from agent in /tmp\n"


def test_the_readme_uses_the_python_package(reader):
    printed = run(sys.executable, "-c", reader.localised(readme_blocks()["python"].text), cwd=reader.folder)
    assert "+hello" in printed.splitlines()
    assert (reader.folder / "notes.txt").read_text() == "hello\n"


def test_the_tutorial_ends_with_a_merged_change(reader):
    install, *steps = blocks_of("docs/tutorial.md")
    assert install.text.split() == shlex.split(readme_blocks()["install"].text, comments=True)[:2]
    reader.follow(steps)
    assert reader.sh("git status --short") == ""
    assert "a + b" in reader.sh("git show main:calc.py")


def test_the_page_on_checkpoints_rolls_back_and_forks(reader):
    reader.follow(blocks_of("docs/reference/checkpoints.md")[:1])


def test_an_agent_inside_reaches_its_model_through_the_gateway(reader, model, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", MODEL_KEY)
    reader.words["https://api.example.com"] = model.url
    model.replies = ["Good morning"]
    reader.follow(blocks_of("docs/how-to/run-an-agent-inside.md"))
    assert (reader.folder / "greeting.txt").read_text() == "Good morning"
    assert [request["model"] for request in model.requests] == ["some-model"]


def test_an_agent_file_of_ones_own_runs(reader, model, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", MODEL_KEY)
    reader.words["https://api.example.com"] = model.url
    model.replies = ["Good morning"]
    reader.follow([block for block in blocks_of("docs/reference/agents.md") if block.heading == "Write your own"])
    assert "Good morning" in (reader.folder / "reply.json").read_text()


def test_the_agent_loop_uses_the_python_package(reader, model, monkeypatch):
    for name, value in {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": MODEL_KEY, "MODEL": "any"}.items():
        monkeypatch.setenv(name, value)
    model.replies = ["word=hello; false", "echo $word | tee notes.txt", "DONE"]
    reader.follow(blocks_of("docs/how-to/python-agent-loop.md"))
    reports = [request["messages"][-1]["content"] for request in model.requests[1:]]
    assert reports == ["exited, status 1\n", "exited, status 0\nhello\n"]
    assert (reader.folder / "notes.txt").read_text() == "hello\n"


def test_dependencies_reach_a_sandbox_with_no_network(reader, derive_image, upstreams, tmp_path, monkeypatch):
    # The image gets the host's pip. In place of PyPI, the host and the build's root read a folder with one wheel.
    files = tmp_path / "files"
    kit = files / "kit"
    shutil.unpack_archive(max(Path("/usr/share/python-wheels").glob("pip-*.whl")), kit / "lib", "zip")
    (kit / "greeting-1.0-py3-none-any.whl").write_bytes(make_wheel())
    (kit / "pip").write_text('#!/bin/sh\nexec /usr/bin/python3 -E "${0%/*}/lib/pip" "$@"\n')
    (kit / "pip").chmod(0o755)
    (files / "root/.pip").mkdir(parents=True)
    (files / "root/.pip/pip.conf").write_text("[global]\nno-index = true\nfind-links = /kit\n")
    # This compiles pip's bytecode once, for every later run.
    run(kit / "pip", "download", "--no-index", "--find-links", kit, "--dest", tmp_path, "greeting")
    variables = [
        "PATH=/kit:/usr/sbin:/usr/bin:/sbin:/bin",
        "PIP_BREAK_SYSTEM_PACKAGES=1",
        "PIP_DISABLE_PIP_VERSION_CHECK=1",
    ]
    reader.words["python:3.12"] = derive_image(DEVCONTAINER, *(f"--env={one}" for one in variables), files=files)
    reader.words["ubuntu:24.04"] = derive_image("sandboxctl-local/apt")
    reader.words["requests"] = "greeting"
    monkeypatch.setenv("PATH", str(kit), prepend=os.pathsep)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(kit))

    reader.follow(blocks_of("docs/how-to/offline-dependencies.md"))
    assert ("pypi.org", "/files/greeting-1.0-py3-none-any.whl") in {(seen.host, seen.target) for seen in upstreams.seen}


# For each option: the branch, the number of commits on it and on main, and the files.
AFTER_FETCH = {
    "Keep everything": "main 3 3 draft.txt extra.txt fix.txt",
    "Keep everything on a new branch": "review 3 1 draft.txt extra.txt fix.txt",
    "Keep some commits": "main 2 2 fix.txt",
    "Keep nothing": "main 1 1",
}


@pytest.mark.parametrize("option", AFTER_FETCH)
def test_each_option_after_a_fetch(reader, option):
    reader.sh("git init -qb main; git commit -q --allow-empty -m first")
    others = AFTER_FETCH.keys() - {option}
    reader.follow(block for block in blocks_of("docs/how-to/after-fetch.md") if block.heading not in others)
    state = reader.sh("git branch --show-current; git rev-list --count HEAD; git rev-list --count main; ls")
    assert state.split() == AFTER_FETCH[option].split()
    assert reader.sh("git for-each-ref refs/sandboxctl") == ""


def examples_in(*languages):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return [text for page in pages for language, text in FENCE.findall(page.read_text()) if language in languages]


def test_every_cpp_example_compiles(tmp_path):
    given = "sandboxctl::Manager& manager, sandboxctl::Sandbox& box, std::string prompt, std::string untrusted_text"
    source = (
        "#include <csignal>\n#include <iostream>\n#include <sandboxctl/sandboxctl.h>\nusing namespace std::literals;\n"
    )
    for number, text in enumerate(examples_in("cpp")):
        body = re.sub(r"^#include .*", "", text, flags=re.M)
        source += f"void example{number}({given}) {{{{\n{body}}}}}\n"
    assert source.count("void example") > 5
    (tmp_path / "examples.cpp").write_text(source)
    run("c++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", tmp_path / "examples.cpp")


def test_every_command_in_an_example_has_its_verb_and_flags():
    scripts = "\n".join(examples_in("sh", "console")).replace("\\\n", " ")
    # The arguments end where a quote, a comment, a pipe or another program's arguments begin.
    commands = re.findall(r"(?:^|\$ |\$\()sandboxctl ([a-z]+)((?:(?! -- )[^'\"#|)\n])*)", scripts, re.M)
    assert len(commands) > 50
    for verb, arguments in commands:
        known = re.findall(r"--?[a-z][\w-]*", run("sandboxctl", verb, "--help"))
        assert set(re.findall(r"(?<= )--?[a-z][\w-]*", arguments)) <= set(known), verb + arguments


def test_the_page_on_training_runs(examples):
    (program,) = (block.text for block in blocks_of("docs/how-to/training.md") if block.language == "python")
    printed = run(sys.executable, "-c", program, cwd=examples / "bridge")
    assert re.findall(r"'reward': (.)", printed) == ["0", "0", "1"]


def test_the_python_reference_runs(reader):
    plain, asynchronous = (reader.localised(block.text) for block in blocks_of("docs/reference/python.md"))
    printed = run(sys.executable, "-c", plain.replace('["python",', '["python3",'), cwd=reader.folder)
    assert "+hi" in printed
    assert (reader.folder / "notes.txt").read_text() == "hi"
    body = textwrap.indent(asynchronous + "print(sum(result.ok for result in results))", "    ")
    program = f"import asyncio\nfrom sandboxctl import AsyncSandbox\nasync def main():\n{body}\nasyncio.run(main())"
    assert run(sys.executable, "-c", program) == "50\n"


def test_the_page_on_policies_shows_a_true_refusal(reader):
    reader.words = {"ubuntu:24.04 --package curl": DEVCONTAINER, "box": reader.name, "2030-01-02T03:04:05.678Z": "..."}
    reader.check_transcript(reader.localised(blocks_of("docs/reference/policy.md")[0].text).replace("\\\n", ""))
