"""Real clients under a policy: models, package managers and services."""

import json
import os
import threading
from pathlib import Path

import pytest
from support import DEVCONTAINER, ON_CLUSTER, TOOLS, guarded, run, sh
from upstreams import MODEL_KEY, TOKEN

from sandboxctl import Decision, Manager, Mount, Policy, Sandbox, UsageError, check_request, describe_policy

OPENAI = """
import openai
for chunk in openai.OpenAI().chat.completions.create(model="mine", messages=[], stream=True):
    print(chunk.choices[0].delta.content, end="", flush=True)
"""
ANTHROPIC = """
import anthropic
with anthropic.Anthropic().messages.stream(model="mine", max_tokens=9, messages=[]) as stream:
    for text in stream.text_stream:
        print(text, end="", flush=True)
"""
# Prints where any of the words on stdin is found. They come reversed, so that it does not find its own.
SEARCH = r"""
import glob, os, re, sys
words = [word[::-1].encode() for word in sys.stdin.read().split()]
def search(place, data):
    print(*(f"{word.decode()} in {place}\n" for word in words if word in data), sep="", end="")
for folder, folders, files in os.walk("/"):
    folders[:] = [name for name in folders if f"{folder}/{name}" not in ("//proc", "//sys", "//clients")]
    for path in (os.path.join(folder, name) for name in files):
        if os.path.isfile(path) and not os.path.islink(path):
            search(path, open(path, "rb").read())
for process in set(glob.glob("/proc/[0-9]*")) - {f"/proc/{os.getpid()}"}:
    search("environment", open(f"{process}/environ", "rb").read())
    with open(f"{process}/mem", "rb", 0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", open(f"{process}/maps").read(), re.M):
            memory.seek(int(start, 16))
            search(f"memory of {process}", memory.read(int(end, 16) - int(start, 16)))
"""


def known_to_the_engine(box):
    if ON_CLUSTER:
        # The proxy in the environment is the stand-in, which does not lead to the cluster.
        kubectl = ("env", "-u", "https_proxy", TOOLS / "kubernetes/bin/kubectl")
        return run(*kubectl, "get", "pods,configmaps,networkpolicies", "--output", "json")
    return run("docker", "inspect", box.info().container_id)


def policy(**keys):
    return Policy(json.dumps(keys))


def upstream(upstreams, **keys):
    return {"url": upstreams.url, "ca_file": str(upstreams.ca_file), **keys}


def decisions(name):
    return [(entry.event, entry.subject) for entry in Manager().audit(name) if entry.event in ("allowed", "denied")]


def test_official_clients_stream_within_the_budget(upstreams):
    inference = upstream(upstreams, model="chosen", secret={"env": "MODEL_KEY"}, max_requests=2)
    with guarded("pip and models", policy=policy(inference=inference)) as box:
        shown = []

        def show(_stream, data):
            shown.append(data)
            if b"first" in data:
                upstreams.word_shown.release()

        for script in (OPENAI, ANTHROPIC):
            box.exec(["python3", "-c", script], on_output=show)
        assert b"".join(shown) == b"first second" * 2
        assert [json.loads(seen.body)["model"] for seen in upstreams.seen] == ["chosen", "chosen"]
        assert "the budget of 2 requests is used up" in box.exec(["python3", "-c", OPENAI]).stderr
        assert len(upstreams.seen) == 2
    assert decisions(box.name) == [
        ("allowed", "POST https://inference.local/v1/chat/completions"),
        ("allowed", "POST https://inference.local/v1/messages"),
        ("denied", "POST https://inference.local/v1/chat/completions"),
    ]


def test_pip_installs_from_a_local_index_and_through_a_corporate_proxy(upstreams):
    install = "python3 -m pip install -q --disable-pip-version-check --no-cache-dir greeting --target"
    with guarded("pip and models", policy=policy(registries=["pypi"], services={"index": upstream(upstreams)})) as box:
        sh(box, f"{install} /tmp/local --index-url https://index.local/simple && test -e /tmp/local/greeting.py")
        assert "CONNECT" not in {seen.method for seen in upstreams.seen}
        sh(box, f"{install} /tmp/public && test -e /tmp/public/greeting.py")
        assert [seen.host for seen in upstreams.seen if seen.method == "CONNECT"] == ["pypi.org:443"]
    wheel = "/files/greeting-1.0-py3-none-any.whl"
    assert {("allowed", f"GET https://{host}{wheel}") for host in ("index.local", "pypi.org")} <= set(
        decisions(box.name)
    )


def test_the_usual_clients_trust_the_gateway(upstreams):
    with guarded("node and gh", policy=policy(allow=["other.example"])) as box:
        for url in ("https://other.example/open/a", "http://other.example/open/a"):
            for line in (
                f"curl -fsS {url}",
                f"python3 -c 'import urllib.request as web; print(web.urlopen(\"{url}\").read().decode())'",
                f"node -e 'fetch(\"{url}\").then(reply => reply.text()).then(console.log)'",
                f"GH_TOKEN=none GH_ENTERPRISE_TOKEN=none gh api {url}",
            ):
                assert json.loads(sh(box, line)) == {"path": "/open/a"}, line
        apt = """rm -f /etc/apt/sources.list.d/*
            echo 'deb [trusted=yes] https://other.example/apt/ /' >/etc/apt/sources.list
            apt-get update -qq && apt-cache show greeting"""
        assert "Version: 1.0" in box.exec(["sh", "-c", apt], user="root").stdout


def test_a_named_service_passes_its_rules_and_refuses_their_neighbours(upstreams):
    rule = {"methods": ["GET", "PUT"], "paths": ["/apis/intake/v2/workspaces/*/experiments/*"]}
    secret = {"env": "GITHUB_TOKEN", "as": "PLATFORM_TOKEN", "header": "Authorization"}
    base = "https://platform.local/apis/intake/v2/workspaces"
    expected = [
        ("allowed", f"GET {base}/a/experiments/1"),
        ("allowed", f"PUT {base}/a/experiments/1"),
        ("denied", f"DELETE {base}/a/experiments/1"),
        ("denied", f"POST {base}/a/experiments/1"),
        ("denied", f"GET {base}/a/experiments"),
        ("denied", f"GET {base}/a/experiments/"),
        ("denied", f"GET {base}/a/experiments/1/runs"),
        ("denied", f"GET {base}/a/b/experiments/1"),
        ("denied", f"PUT {base}/a/datasets/1"),
    ]
    with guarded(policy=policy(services={"platform": upstream(upstreams, rules=[rule], secret=secret)})) as box:
        followed = []
        follower = threading.Thread(
            target=Manager().read_audit, args=(box.name, followed.append), kwargs={"follow": True}
        )
        follower.start()
        for event, request in expected:
            result = box.shell(f'curl -fsS -H "Authorization: Bearer $PLATFORM_TOKEN" -X {request}')
            assert (result.exit_code == 0) == (event == "allowed"), request
    follower.join()
    assert decisions(box.name) == expected
    assert followed == Manager().audit(box.name)
    assert followed[-1].event == "stop"
    assert [seen.headers["Authorization"] for seen in upstreams.seen] == [f"Bearer {TOKEN}"] * 2


def test_rules_change_while_it_runs(upstreams):
    put = "curl -fsS -X PUT https://other.example/open/a"
    with guarded(policy=policy()) as box:
        assert box.shell(put).exit_code == 22
        (denial,) = Manager().audit(box.name, denied_only=True)
        assert denial.command == f"sandboxctl allow {box.name} other.example --method PUT --path '/open/a'"
        Manager().allow(box.name, "other.example", methods=["PUT"], paths=["/open/*"])
        assert json.loads(sh(box, put)) == {"path": "/open/a"}
        Manager().deny(box.name, "other.example")
        assert box.shell(put).exit_code == 22
    assert [seen.method for seen in upstreams.seen] == ["CONNECT", "PUT"]


@pytest.mark.parametrize("root", [False, True])
def test_no_secret_is_anywhere_after_a_whole_run(upstreams, root):
    rules = policy(
        allow=["other.example"],
        providers=[{"profile": "github-publish", "repos": ["acme/app"]}],
        inference=upstream(upstreams, secret={"env": "MODEL_KEY"}),
        services={"echo": upstream(upstreams, secret={"env": "GITHUB_TOKEN", "as": "ECHO_TOKEN"})},
    )
    # The capability lets the search read every process's memory.
    with guarded("gh", policy=rules, root=root, cap_add=["SYS_PTRACE"], env={"GITHUB_TOKEN": TOKEN}) as box:
        sh(box, "git clone -q https://github.com/acme/app.git ~/app && cd ~/app && git push -q origin HEAD:agent/x")
        upstreams.word_shown.release()
        sh(box, "gh auth status && curl -fsS https://inference.local/v1/chat/completions -d '{}' >~/reply")
        for form in ("plain", "gzip", "split"):
            line = f'echoed=$(curl -fsSi --compressed -H "Authorization: Bearer $ECHO_TOKEN" https://echo.local/echo/{form})'
            assert f"you sent Bearer {'*' * len(TOKEN)}!" in sh(box, f'{line} && echo "$echoed" | tee ~/{form}')
        sh(box, "curl -fsSi -u me:$ECHO_TOKEN https://echo.local/echo/plain | tee ~/basic | grep -F '*****'")

        upstreams.seen.clear()
        for request in (
            '-H "Authorization: Bearer $GH_TOKEN" https://other.example/open/a',
            '-H "Authorization: Bearer $GH_TOKEN" https://echo.local/echo/plain',
            '-H "X-Other: $ECHO_TOKEN" https://echo.local/echo/plain',
            "-u me:$ECHO_TOKEN https://other.example/open/a",
            "https://other.example/open/a?key=$OPENAI_API_KEY",
        ):
            assert "a placeholder stands in" in sh(box, f"curl -sS {request}"), request
        assert not upstreams.seen

        placeholder = sh(box, "printf %s $ECHO_TOKEN")
        wanted = " ".join(word[::-1] for word in (TOKEN, MODEL_KEY, "a-word-to-find", placeholder))
        sh(box, "echo a-word-to-find >~/planted")
        search = box.exec(["python3", "-c", SEARCH], user="root", input=wanted)
        assert search.exit_code == 0, search.stderr
        # That it finds these shows that it would find a secret.
        for found in ("/planted", f"{placeholder} in environment", "a-word-to-find in memory of /proc/1\n"):
            assert found in search.stdout
        outside = known_to_the_engine(box)
        assert box.name in outside
        outside += box.logs()
        state = Path(os.environ["SANDBOXCTL_STATE_DIR"])
        on_host = [file for file in state.rglob("*") if file.is_file() and "stage" not in file.parts]
        assert any(file.suffix == ".jsonl" for file in on_host)
        everything = search.stdout + outside + "".join(file.read_text(errors="replace") for file in on_host)
    assert TOKEN not in everything
    assert MODEL_KEY not in everything


def test_an_agent_runs_from_python(upstreams, repository, tmp_path):
    login = {"inference": upstream(upstreams, secret={"env": "MODEL_KEY"})}
    start = 'curl -fsS "$OPENAI_BASE_URL/embeddings" -d {} && echo "$prompt" >NOTES.md'
    (file := tmp_path / "agent.yaml").write_text(json.dumps({"name": "notes", "logins": [login], "start": start}))
    manager, spec = Manager(), {"image": DEVCONTAINER, "pull": "never", "mounts": [Mount(repository)]}
    agent = manager.start_agent(str(file), prompt="new", **spec)
    assert json.loads(sh(Sandbox.attach(agent.name), agent.command)) == {"data": []}
    assert agent.finish() == "1 unapplied change"
    agent.keep()
    assert manager.find_earlier_run(str(file), **spec).sandbox == agent.name
    manager.merge(agent.name)
    manager.stop(agent.name)
    assert (repository / "NOTES.md").read_text() == "new\n"


def test_a_policy_can_be_asked(tmp_path):
    (file := tmp_path / "policy.yaml").write_text("allow: [example.com]\n")
    assert describe_policy(policy=file) == ["allow[1]: GET, HEAD /** on example.com"]
    assert check_request("GET", "https://example.com/a", policy=str(file)) == Decision(True, "allow[1]", "")
    assert check_request("GET", "https://pypi.org/simple/", policy=file).rule == "registries: [pypi]"
    with pytest.raises(UsageError, match="policy:1: unknown key 'alow'"):
        describe_policy(policy=Policy("alow: []"))
