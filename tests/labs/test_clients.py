"""Real clients, with no setting of their own, reach real servers through the gateway, and only by a rule."""

import json
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from lab import BUILD, PROGRAM, Lab
from stand_in_internet import Internet

IMAGE = ["--image", "sandboxctl-local/clients", "--pull", "never"]
FILES = Path(__file__).with_name("clients")
SECRET = "real-secret-7c211433f0"
# These are the servers' ports in their own sandbox.
SERVERS = {"db.example:5432": 5432, "cache.example:6379": 6379, "git.example:22": 2222}
SERVERS |= {"grpc.example:443": 5001, "chat.example:443": 5002}
AIOHTTP = """
import aiohttp, asyncio
async def main():
    async with aiohttp.ClientSession() as session, session.get("https://web.example/word") as reply:
        print(await reply.text())
asyncio.run(main())
"""
GRPC = "grpcurl -import-path /files -proto echo.proto"


def tcp(address):
    host, _, port = address.partition(":")
    return {"allow": [{"host": host, "port": int(port), "protocol": "tcp"}]}


WEB = {"allow": ["web.example"]}
CLIENTS = {
    "wget": (WEB, "wget -qO- https://web.example/word"),
    "fetch": (WEB, "node -e 'fetch(\"https://web.example/word\").then(reply => reply.text()).then(console.log)'"),
    "aiohttp": (WEB, f"python3 -c '{AIOHTTP}'"),
    "maven": ({"registries": ["maven"]}, "mvn -B -f /files/pom.xml validate"),
    "psql": (tcp("db.example:5432"), "psql -h db.example -d postgres -Atc \"select 'it' || ' arrived'\""),
    "redis-cli": (tcp("cache.example:6379"), "redis-cli -h cache.example echo 'it arrived'"),
    "git": (
        tcp("git.example:22"),
        "GIT_SSH_COMMAND='ssh -o StrictHostKeyChecking=no' git clone -q git.example:/tmp/repository ~/clone"
        " && git -C ~/clone log --format=%s",
    ),
    "grpcurl": (
        {"allow": [{"host": "grpc.example", "methods": ["POST"], "paths": ["/Echo/*"]}]},
        GRPC + """ -d '{"text": "first"} {"text": "it arrived"}' grpc.example:443 Echo/Repeat""",
    ),
    "websocket": (
        {"allow": [{"host": "chat.example", "methods": ["WEBSOCKET"]}]},
        "python3 /files/chat.py wss://chat.example/ 'it arrived'",
    ),
}


@pytest.fixture(scope="module")
def internet(tmp_path_factory):
    """The servers run in a sandbox of their own, whose ports are forwarded."""
    lab = Lab(tmp_path_factory.mktemp("servers"))
    site = lab.scratch / "site"
    (parent := site / "maven2/example/parent/1").mkdir(parents=True)
    (parent / "parent-1.pom").write_text((FILES / "parent.xml").read_text())
    (site / "word").write_text("it arrived")
    hosts = ["web.example", "repo.maven.apache.org", "grpc.example", "chat.example"]
    with Internet(site, hosts) as made:
        made.callback(lab.clean_up)
        for host in hosts[:2]:
            made.serve_https(host, partial(SimpleHTTPRequestHandler, directory=site))
        lab.cli("start", "--name", lab.name, "--network", "none", *IMAGE, "--mount", f"{FILES}:/files:ro")
        for file in ("tls.pem", "tls.key"):
            lab.cli("cp", site / file, f"{lab.name}:/tmp/")
        sshd = "usermod --password '' agent; mkdir -p /run/sshd; /usr/sbin/sshd -p2222 -oPermitEmptyPasswords=yes; :"
        lab.cli("exec", lab.name, "--user", "root", "--", "sh", "-ec", sshd)
        lab.cli("shell", lab.name, "-c", "bash /files/start_servers.sh")
        for address, port in SERVERS.items():
            made.ports[address] = 20000 + port
            command = [PROGRAM, "forward", lab.name, f"{20000 + port}:{port}"]
            forward = made.enter_context(subprocess.Popen(command, env=lab.env, stdout=subprocess.PIPE))
            made.callback(forward.terminate)
            assert forward.stdout.readline()
        yield made


def start(lab, internet, policy):
    (lab.scratch / "policy.yaml").write_text(json.dumps(policy))
    lab.env |= internet.env | {"SECRET": SECRET}
    mounts = [f"{FILES}:/files:ro", f"{BUILD}/tools/grpcurl/bin/grpcurl:/usr/local/bin/grpcurl:ro"]
    flags = [f"--mount={mount}" for mount in mounts]
    lab.cli("start", "--name", lab.name, "--policy", lab.scratch / "policy.yaml", *IMAGE, *flags)


def denials(lab):
    return [json.loads(line) for line in lab.cli("audit", lab.name, "--denied", "--json").splitlines()]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_reaches_its_server(lab, internet, client):
    policy, line = CLIENTS[client]
    start(lab, internet, policy)
    assert "it arrived" in lab.cli("shell", lab.name, "-c", line)
    assert denials(lab) == []


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_is_refused_without_its_rule(lab, internet, client):
    start(lab, internet, {})
    assert "it arrived" not in lab.cli("shell", lab.name, "-c", f"! {{ {CLIENTS[client][1]}; }}")
    assert denials(lab)[0]["command"].startswith(f"sandboxctl allow {lab.name} ")


def test_a_named_service_carries_tcp(lab, internet):
    port = internet.ports["cache.example:6379"]
    start(lab, internet, {"services": {"cache": {"url": f"tcp://127.0.0.1:{port}"}}})
    assert lab.cli("shell", lab.name, "-c", f"redis-cli -h cache.local -p {port} ping") == "PONG\n"


def test_an_echoed_secret_is_scrubbed_from_grpc_and_a_websocket(lab, internet):
    secret, rules = {"env": "SECRET"}, [{"methods": "*"}]
    services = {name: {"url": f"https://{name}.example", "secret": secret, "rules": rules} for name in ("grpc", "chat")}
    start(lab, internet, {"services": services})
    for line in (
        GRPC + """ -v -d '{"text": "a"}' grpc.local:443 Echo/Repeat""",
        "python3 /files/chat.py wss://chat.local/ a",
    ):
        output = lab.cli("shell", lab.name, "-c", line)
        assert f"Bearer {'*' * len(SECRET)}" in output
        assert SECRET not in output
