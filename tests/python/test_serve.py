"""`sandboxctl serve` keeps clients apart, holds them to its spec, and loses nothing."""

import json
import os
import socket
import subprocess
import sys

import pytest
from e2b import BuildException, CommandExitException, Sandbox, SandboxException, SandboxNotRunningException, Template
from e2b_server import IMAGE, OWN, serving, until
from support import EXAMPLES, TOOLS, run

WEB_SERVER = """
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])) + str(self.headers).encode()
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + body)
    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 101 Go\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n")
        self.wfile.write(self.rfile.read(4).upper())
server = http.server.HTTPServer(("127.0.0.1", 8000), Handler)
print("ready", flush=True)
server.serve_forever()
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ("--network", "none", "--memory", "1g", "--ttl", "1h", "--key", "one", "--key", "two=1")
    with serving(tmp_path_factory.mktemp("server"), *flags) as running:
        yield running


@pytest.fixture(scope="module")
def box(server):
    return Sandbox.create(timeout=900)


def name_of(server, box):
    return server.ask("GET", f"/sandboxes/{box.sandbox_id}")[1]["clientID"]


def envd(box, **more):
    return {"E2b_Sandbox_Id": box.sandbox_id, "X_Access_Token": box._envd_access_token, **more}


def start_web_server(box):
    box.files.write("server.py", WEB_SERVER)
    assert next(iter(box.commands.run("python3 server.py", background=True, timeout=0)))[0].startswith("ready")


def test_one_key_neither_sees_nor_touches_the_sandboxes_of_another(server, box):
    other = server.key("two")
    snapshot = box.create_snapshot(name="mine").snapshot_id
    assert server.ask("GET", "/v2/sandboxes", key=other) == server.ask("GET", "/snapshots", key=other) == (200, [])
    for route in ("GET ", "DELETE ", "POST /pause", "POST /connect", "POST /fork", "POST /snapshots", "GET /metrics"):
        method, tail = route.split(" ")
        assert server.ask(method, f"/sandboxes/{box.sandbox_id}{tail}", key=other)[0] == 404, route
    for name in (box.sandbox_id, name_of(server, box)):
        assert server.ask("GET", f"{OWN}/{name}/checkpoints", key=other)[0] == 404
    for template in (snapshot, "mine"):
        assert server.ask("POST", "/sandboxes", {"templateID": template}, other)[0] == 404
        assert server.ask("DELETE", f"/templates/{template}", key=other)[0] == 404

    status, theirs = server.ask("POST", "/sandboxes", {}, other, Idempotency_Key="once")
    assert (status, theirs) == server.ask("POST", "/sandboxes", {}, other, Idempotency_Key="once")
    assert server.ask("GET", "/health", **envd(box, X_Access_Token=theirs["envdAccessToken"]))[0] == 401
    assert server.ask("POST", "/sandboxes", {}, other)[0] == 429
    assert server.ask("POST", f"/sandboxes/{theirs['sandboxID']}/fork", {}, other)[0] == 429
    assert box.is_running()


def test_each_route_needs_its_own_kind_of_key(server, box):
    assert [server.ask("GET", "/v2/sandboxes", key=key)[0] for key in ("", "e2b_00", server.key("operator"))] == [
        401,
        401,
        403,
    ]
    for route in ("POST /apply", "POST /merge", "POST /allow", "GET /review", "POST /process/List", "DELETE "):
        method, tail = route.split(" ")
        assert server.ask(method, f"{OWN}/{box.sandbox_id}{tail}")[0] == 403, route
    assert server.ask("GET", OWN)[0] == 403
    assert server.ask("GET", "/files?path=/etc/passwd", E2b_Sandbox_Id=box.sandbox_id)[0] == 401
    assert server.ask("GET", "/contexts", E2b_Sandbox_Id=box.sandbox_id, E2b_Sandbox_Port="49999")[0] == 403


def test_a_foreign_page_cannot_call_the_api(server, box):
    for origin in ("https://evil.example", f"http://{box.get_host(8000)}", "null", "http://127.0.0.1:1"):
        assert server.ask("GET", "/v2/sandboxes", Origin=origin)[0] == 403
        assert server.ask("GET", "/health", **envd(box, Origin=origin))[0] == 403
        assert server.ask("OPTIONS", "/sandboxes", Origin=origin)[0] == 403
        assert "access-control-allow-origin" not in server.last_headers
    assert server.ask("GET", "/v2/sandboxes", Host="rebound.example", Origin="http://rebound.example")[0] == 403
    assert server.ask("GET", "/v2/sandboxes", Origin=server.url)[0] == 200
    assert server.ask("GET", "/", key="")[0] == 200
    assert "frame-ancestors 'none'" in server.last_headers["content-security-policy"]


@pytest.mark.parametrize(
    ("request_body", "status", "words"),
    [
        ({"templateID": IMAGE}, 404, "--allow-image"),
        ({"memoryMB": 2048}, 403, "at most 1 GiB"),
        ({"cpuCount": 4096}, 403, "CPUs"),
        ({"timeout": 3601}, 400, "timeout cannot be greater than"),
        ({"volumeMounts": [{"name": "/etc", "path": "/workspace"}]}, 403, "--allow-mount"),
        ({"network": {"allowOut": ["example.com"]}}, 403, "allowOut"),
        ({"network": {"denyOut": ["1.2.3.4"]}}, 400, "denyOut"),
        ({"network": {"egressProxy": {"address": "a:1"}}}, 400, "egressProxy"),
        ({"iam": {}}, 400, "iam"),
        ({"envVars": {"A=B": "c"}}, 400, "A=B"),
        ({"privileged": True}, 400, "privileged"),
        ("{", 400, "malformed"),
        ("[" * 100, 413, "nested"),
        (" " * (2 << 20), 413, "over 1 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_request_beyond_the_spec_is_refused(server, request_body, status, words):
    answer, error = server.ask("POST", "/v2/sandboxes", request_body)
    assert (answer, error["code"]) == (status, status)
    assert words in error["message"]


def test_without_sudo_a_client_gets_nothing_of_roots(server, box):
    for user in ("root", "0", "daemon"):
        with pytest.raises(SandboxException, match="--sudo"):
            box.commands.run("id", user=user)
    with pytest.raises(SandboxException, match="--sudo"):
        box.files.read("/etc/shadow", user="user:0")
    with pytest.raises(SandboxException, match="Permission denied"):
        box.files.write("/etc/passwd", "")
    assert server.ask("POST", "/v3/templates", {"name": "built"})[0] == 403

    # Root's own commands run when a snapshot starts.
    box.commands.run("rm -r ~/.local; ln -s /usr ~/.local")
    second = Sandbox.create(box.create_snapshot().snapshot_id, envs={"BASH_ENV": "$(touch /by-root 2>/dev/null)"})
    assert second.commands.run("stat -c %U /usr/bin; ls / | grep -c by-root || true").stdout == "root\n0\n"
    second.kill()


def test_a_port_is_reached_by_its_host_name_and_by_headers(server, box):
    host = box.get_host(8000)
    status, error = server.ask("POST", "/", b"", "", Host=host)
    assert (status, "port is not open" in error["message"]) == (502, True)
    start_web_server(box)
    large = os.urandom(3 << 20)
    assert server.ask("POST", "/", large, "", Host=host, Origin=f"http://{host}")[1].startswith(large)
    echo = server.ask("POST", "/sandboxes", b"mine", "", **envd(box, E2b_Sandbox_Port="8000"))[1]
    assert echo.startswith(b"mine")
    assert box._envd_access_token.encode() not in echo

    with socket.create_connection(("127.0.0.1", server.port)) as connection, connection.makefile("rb") as reply:
        connection.sendall(
            f"GET / HTTP/1.1\r\nHost: {host}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n".encode()
        )
        assert reply.readline().startswith(b"HTTP/1.1 101")
        connection.sendall(b"ping")
        assert reply.read().endswith(b"\r\n\r\nPING")

    private = Sandbox.create(network={"allow_public_traffic": False})
    assert server.ask("POST", "/", b"", Host=private.get_host(8000))[0] == 403
    token = private.traffic_access_token
    assert server.ask("POST", "/", b"", Host=private.get_host(8000), E2B_Traffic_Access_Token=token)[0] == 502
    private.kill()


def test_slow_and_vanished_clients_hold_up_no_other_and_leave_nothing(server, box):
    def connect(text):
        connection = socket.create_connection(("127.0.0.1", server.port))
        connection.sendall(text.encode())
        return connection

    def descriptors():
        return len(os.listdir(f"/proc/{server.process.pid}/fd"))

    box.files.write("kept", "old")
    before = descriptors()
    head = f"Host: localhost\r\nE2b-Sandbox-Id: {box.sandbox_id}\r\nX-Access-Token: {box._envd_access_token}\r\n"
    box.commands.run("head -c 50M /dev/zero >large")
    stalled = [connect("GET /v2/sand") for _ in range(200)]
    stalled += [connect(f"GET /files?path=large HTTP/1.1\r\n{head}\r\n") for _ in range(10)]
    stalled += [
        connect(f"POST /files?path={name} HTTP/1.1\r\n{head}Content-Length: 99\r\n\r\npart") for name in ("kept", "new")
    ]
    until(lambda: box.files.exists("new"))
    assert box.commands.run("echo alive").stdout == "alive\n"
    for connection in stalled:
        connection.close()
    until(lambda: descriptors() <= before + 2 and not box.files.exists("new"))
    assert box.files.read("kept") == "old"
    with connect(f"GET / HTTP/1.1\r\nLong: {'a' * 100_000}\r\n\r\n") as connection:
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_a_fork_has_the_files_and_input_can_be_streamed(box):
    box.files.write("forked", "before")
    (fork,) = box.fork()
    reader = fork.commands.run("cat forked -", background=True, stdin=True)
    fork.commands.stream_input(reader.pid, [" and", b" after"])
    reader.close_stdin()
    assert reader.wait().stdout == "before and after"
    fork.files.write("labelled", "", metadata={"by": "test"})
    assert fork.files.get_info("labelled").metadata == {"by": "test"}
    sleeper = fork.commands.run("sleep 600", background=True)
    fork.kill()
    with pytest.raises(SandboxNotRunningException):
        sleeper.wait()


def test_a_sigkill_of_the_server_loses_no_sandbox(tmp_path):
    with serving(tmp_path, "--network", "none") as server:
        running, paused, rebooted, overdue = (Sandbox.create(envs={"A": "kept"}) for _ in range(4))
        process = running.commands.run("cat", background=True, stdin=True, timeout=0)
        rebooted.files.write("file", "work")
        paused.pause()
        names = {box: name_of(server, box) for box in (rebooted, overdue)}
        before = server.variables
        overdue.set_timeout(2)
        server.process.kill()
        server.process.wait()
        run("docker", "kill", f"sandboxctl-{names[rebooted]}")
        until(lambda: server.listed()[names[rebooted]] == "exited")

        server.start()
        assert server.variables == before
        again = running.commands.connect(process.pid)
        again.send_stdin("still here")
        again.close_stdin()
        assert again.wait().stdout == "still here"
        assert [box.get_info().state.value for box in (running, paused, rebooted)] == ["running", "paused", "paused"]
        assert paused.connect().commands.run("echo $A").stdout == "kept\n"
        assert rebooted.connect().files.read("file") == "work"
        until(lambda: names[overdue] not in server.listed())
        server.cli("stop", names[rebooted])
        assert not rebooted.is_running()


def test_rights_that_the_operator_withdraws_reach_no_new_sandbox(tmp_path):
    with serving(tmp_path, "--network", "none", "--memory", "1g", "--sudo") as server:
        box = Sandbox.create()
        snapshot = box.create_snapshot().snapshot_id
        server.process.terminate()
        server.process.wait()
        server.argv[-2:] = ["512m"]
        server.start()
        assert box.get_info().memory_mb == 1024
        assert server.ask("POST", f"/sandboxes/{box.sandbox_id}/fork")[0] == 403
        assert server.ask("POST", "/sandboxes", {"templateID": snapshot})[0] == 403


def test_the_server_follows_a_pause_from_the_command_line(server, box):
    name = name_of(server, box)
    server.cli("pause", name)
    assert box.connect().commands.run("echo again").stdout == "again\n"
    box.pause()
    server.cli("resume", name)
    assert (box.get_info().state.value, box.is_running()) == ("running", True)


def test_a_build_copies_with_busybox_and_may_put_nothing_below_a_mount(tmp_path, repository):
    flags = ("--network", "none", "--root", "--allow-builds", "--mount", repository)
    with serving(tmp_path, *flags, image="sandboxctl-local/busybox"):
        Template.build(Template(repository).from_base_image().copy("*.md", "/srv/"), "good", cpu_count=1)
        assert Sandbox.create("good").commands.run("whoami; cat /srv/NOTES.md").stdout == "root\nold\n"
        with pytest.raises(BuildException, match=r"would hide '/workspace/NOTES\.md'"):
            Template.build(Template(repository).from_base_image().copy("NOTES.md", "/workspace/"), "bad", cpu_count=1)


def test_work_in_a_volume_waits_for_the_operator_even_after_a_kill(tmp_path, repository):
    with serving(tmp_path, "--network", "none", "--allow-mount", f"app={repository}") as server:
        assert server.ask("POST", "/sandboxes", {"volumeMounts": [{"name": "app", "path": "/usr/bin"}]})[0] == 403
        box = Sandbox.create(volume_mounts={"/workspace": "app"})
        name = name_of(server, box)
        box.files.write("/workspace/NOTES.md", "new\n")
        assert server.ask("POST", f"{OWN}/{box.sandbox_id}/checkpoints", {"label": "good"}) == (200, {"label": "good"})
        box.files.write("/workspace/NOTES.md", "bad\n")
        assert server.ask("POST", f"{OWN}/{box.sandbox_id}/rollback", {})[0] == 200
        with pytest.raises(SandboxException, match="fork the sandbox"):
            box.create_snapshot()
        diff = server.ask("GET", f"{OWN}/{box.sandbox_id}/diff")[1]
        assert (diff["root"], "+new" in diff["changes"][0]["patch"]) == ("", True)

        digest = server.operate("GET", f"/{name}/review")[1]["digest"]
        box.files.write("/workspace/<b>.txt", "<i>\u202eslipped in")
        assert server.operate("POST", f"/{name}/apply", {"digest": digest})[0] == 409
        review = server.operate("GET", f"/{name}/review")[1]
        assert "&#60;i&#62;<mark>e280ae</mark>slipped in" in review["html"]
        assert "<b>" not in review["html"]
        assert (repository / "NOTES.md").read_text() == "old\n"
        assert server.operate("POST", f"/{name}/apply", {"digest": review["digest"]})[0] == 200
        assert (repository / "NOTES.md").read_text() == "new\n"

        box.files.write("/workspace/last", "words")
        box.kill()
        assert (name, "saved") in [(one["name"], one["state"]) for one in server.operate("GET", "")[1]["sandboxes"]]
        assert server.operate("POST", f"/{name}/apply")[0] == 200
        assert (repository / "last").read_text() == "words"


def test_the_guides_program_leaves_saved_work(tmp_path, repository):
    guide = (EXAMPLES.parent / "docs/how-to/integrations/e2b.md").read_text()
    with serving(tmp_path, "--network", "none", "--allow-mount", f"app={repository}") as server:
        assert run(sys.executable, "-c", guide.partition("```python")[2].partition("```")[0]) == "user\nhello\n\n"
        assert list(server.listed().values()) == ["saved"]


def test_a_clients_rules_narrow_the_network(tmp_path, upstreams):
    def reaches(host):
        try:
            return "/open/" in box.commands.run(f"curl -fsS https://{host}/open/").stdout
        except CommandExitException:
            return False

    with pytest.MonkeyPatch.context() as patch, serving(tmp_path) as server:
        patch.setenv("no_proxy", "127.0.0.1")
        box = Sandbox.create(network={"allow_out": ["pypi.org"], "deny_out": ["0.0.0.0/0"]})
        assert [reaches("pypi.org"), reaches("other.example")] == [True, False]
        box.update_network({"allow_out": ["other.example"], "deny_out": ["0.0.0.0/0"]})
        assert [reaches("pypi.org"), reaches("other.example")] == [False, True]
        box.update_network({})
        assert [reaches("pypi.org"), reaches("other.example")] == [True, True]
        assert "denied" in [
            entry["event"] for entry in server.ask("GET", f"{OWN}/{box.sandbox_id}/audit")[1]["entries"]
        ]
        assert (
            server.ask(
                "PUT", f"/sandboxes/{box.sandbox_id}/network", {"allowOut": ["10.0.0.1"], "denyOut": ["0.0.0.0/0"]}
            )[0]
            == 403
        )

        offline = Sandbox.create(allow_internet_access=False)
        assert offline.commands.run("ls /sys/class/net | grep -c eth || true").stdout == "0\n"
        assert server.ask("PUT", f"/sandboxes/{offline.sandbox_id}/network", {})[0] == 400


def test_beyond_the_loopback_it_speaks_tls_and_routes_by_host_name(tmp_path):
    names = "subjectAltName=DNS:*.e2b.localhost"
    new_key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "tls.key")
    run("openssl", "req", "-x509", *new_key, "-subj", "/CN=test", "-addext", names, "-out", "tls.pem", cwd=tmp_path)
    files = ("--tls-cert", tmp_path / "tls.pem", "--tls-key", tmp_path / "tls.key")
    with serving(tmp_path, "--network", "none", "--domain", "e2b.localhost", "--listen", "0.0.0.0:0", *files) as server:

        def curl(host, path, *more):
            trust = ("--cacert", tmp_path / "tls.pem", "--connect-to", "::127.0.0.1:", "--noproxy", "*")
            return run("curl", "-fsS", *trust, f"https://{host}.{server.variables['E2B_DOMAIN']}{path}", *more)

        assert server.ask("GET", "/v2/sandboxes")[0] == 403
        made = json.loads(curl("api", "/sandboxes", "-H", f"X-API-KEY: {server.key('default')}", "-d", "{}"))
        host, token = f"49983-{made['sandboxID']}", f"X-Access-Token: {made['envdAccessToken']}"
        curl(host, "/files", "-H", token, "-F", f"file=@{tmp_path}/tls.pem")
        assert curl(host, "/files?path=tls.pem", "-H", token) == (tmp_path / "tls.pem").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--listen", "0.0.0.0:0"], "--tls-cert"),
        (["--listen", "port"], "cannot listen"),
        (["--allow-builds"], "--sudo"),
        (["--key", "a=0"], "quota"),
        (["--key", "operator"], "already"),
        (["--allow-image", "sandboxctl-local/missing"], "sandboxctl-local/missing"),
        (["--allow-image", f"base={IMAGE}"], "already"),
        (["--allow-mount", "."], "NAME=HOST"),
        (["--mount", ".", "--dir", "keys"], "outside all mounts"),
        (["--tls-cert", "spec.yaml", "--tls-key", "spec.yaml"], "cannot use the certificate"),
        (["spec.yaml"], "can have no name"),
    ],
)
def test_a_server_with_bad_settings_does_not_start(tmp_path, flags, words):
    (tmp_path / "spec.yaml").write_text("name: one")
    argv = ["sandboxctl", "serve", "--image", IMAGE, "--pull", "never", *flags]
    finished = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (finished.returncode, finished.stdout) == (125, "")
    assert words in finished.stderr


@pytest.mark.lab
def test_schemathesis_finds_no_fault(tmp_path, repository):
    (tmp_path / "policy.yaml").write_text("")
    with serving(tmp_path, "--policy", tmp_path / "policy.yaml", "--mount", repository) as server:
        box = Sandbox.create(timeout=900)
        box.files.write("NOTES.md", "new\n")
        variables = {**os.environ, "no_proxy": "*", "SANDBOX": name_of(server, box)}
        settings = EXAMPLES.parent / "tests/python/serve_schemathesis.toml"
        schemathesis = (TOOLS / "python/bin/schemathesis", "--config-file", settings, "run")
        target = (
            EXAMPLES.parent / "docs/serve.openapi.yaml",
            "--url",
            server.url,
            "--header",
            f"X-API-KEY: {server.key('operator')}",
        )
        for which in ("--exclude-method", "--include-method"):
            run(*schemathesis, *target, which, "DELETE", env=variables, cwd=tmp_path)
