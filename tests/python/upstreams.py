"""Stand-ins on the loopback for GitHub, GitLab, a model, package indexes and a corporate proxy. git is the real one."""

import base64
import gzip
import hashlib
import io
import json
import os
import re
import socket
import ssl
import subprocess
import threading
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from support import run

TOKEN = "real-token-4f9c2e7ab1d04c6e"
MODEL_KEY = "real-model-key-83b7d1aa90ce"
LARGE_FILE = b"a large file\n" * 1000
LARGE_OID = hashlib.sha256(LARGE_FILE).hexdigest()
HOSTS = ("localhost", "github.com", "api.github.com", "gitlab.com", "storage.example", "pypi.org", "other.example")


@dataclass
class Seen:
    method: str
    host: str
    target: str
    headers: dict
    body: bytes


def make_certificate(folder):
    new_key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-x509", "-days", "2")
    run("openssl", "req", *new_key, "-subj", "/CN=Test CA", "-keyout", "ca.key", "-out", "ca.pem", cwd=folder)
    names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)
    signed = ("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", names, "-addext", "basicConstraints=CA:FALSE")
    run("openssl", "req", *new_key, *signed, "-subj", "/CN=test", "-keyout", "tls.key", "-out", "tls.pem", cwd=folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "tls.pem", folder / "tls.key")
    return context


def make_repositories(folder):
    work = folder / "work"
    work.mkdir()
    (work / "NOTES.md").write_text("old\n")
    (work / ".gitattributes").write_text("*.bin filter=lfs\n")
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{LARGE_OID}\nsize {len(LARGE_FILE)}\n"
    (work / "large.bin").write_text(pointer)
    script = """git init -qb main && git add .
        git -c user.name=User -c user.email=user@example.invalid commit -qm first
        for name in app other; do
          git clone -q --bare . ../acme/$name.git && git -C ../acme/$name.git config http.receivepack true
        done"""
    run("sh", "-ec", script, cwd=work)


def make_wheel():
    files = {
        "greeting.py": "WORD = 'hello'\n",
        "greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
        "greeting-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "greeting-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return wheel.getvalue()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def read_body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, body, status=200, content_type="application/json", headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def stream(self, pieces, content_type="text/event-stream"):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def credential(self):
        given = self.headers.get("Authorization") or self.headers.get("Private-Token") or self.headers.get("X-Api-Key")
        scheme, _, value = (given or "").rpartition(" ")
        return base64.b64decode(value).decode().partition(":")[2] if scheme == "Basic" else value

    def serve(self):
        self.body, self.route = self.read_body(), urlsplit(self.path).path
        host = self.headers["Host"]
        self.server.seen.append(Seen(self.command, host, self.path, dict(self.headers), self.body))
        if host == "storage.example":
            self.reply(LARGE_FILE, content_type="application/octet-stream")
        elif self.route.startswith(("/simple/", "/files/", "/apt/")):
            self.serve_index()
        elif self.route.startswith("/echo/"):
            self.serve_echo()
        elif self.route.startswith("/v1/"):
            self.serve_model()
        elif self.route.startswith(("/apis/", "/open/")):
            self.reply({"path": self.route})
        elif self.credential() != TOKEN:
            self.reply({"message": "Bad credentials"}, 401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        elif self.route.startswith("/acme/"):
            self.serve_git()
        elif self.route.startswith("/api/v4/"):
            self.serve_gitlab()
        else:
            self.serve_github()

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def serve_index(self):
        if self.route == "/simple/greeting/":
            self.reply(b'<a href="/files/greeting-1.0-py3-none-any.whl">greeting</a>', content_type="text/html")
        elif self.route.startswith("/files/"):
            self.reply(make_wheel(), content_type="application/octet-stream")
        elif self.route == "/apt/Packages":
            self.reply(b"Package: greeting\nVersion: 1.0\nArchitecture: all\nFilename: a.deb\nSize: 1\n\n")
        else:
            self.reply({}, 404)

    def serve_echo(self):
        echo = f"you sent {self.headers['Authorization']}!".encode()
        if self.route == "/echo/gzip":
            self.reply(gzip.compress(echo), headers={"Content-Encoding": "gzip"})
        elif self.route == "/echo/split":
            self.stream(bytes([byte]) for byte in echo)
        else:
            self.reply(echo, headers={"X-Echo": self.headers["Authorization"]})

    def serve_git(self):
        if self.route.endswith("/info/lfs/objects/batch"):
            self.serve_lfs_batch()
        elif "/gitlab-lfs/objects/" in self.route:
            self.reply(b"", 302, headers={"Location": f"https://storage.example/{LARGE_OID}?signature=from-gitlab"})
        else:
            env = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": self.server.folder,
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "PATH_INFO": self.route,
                "QUERY_STRING": urlsplit(self.path).query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            }
            answer = subprocess.run(["git", "http-backend"], input=self.body, env=env, capture_output=True).stdout
            head, _, body = answer.partition(b"\r\n\r\n")
            fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
            self.reply(body, int(fields.get("Status", "200")[:3]), fields.get("Content-Type", "text/plain"))

    def serve_lfs_batch(self):
        link = {"href": f"https://storage.example/{LARGE_OID}?signature=from-github"}
        if self.headers["Host"] == "gitlab.com":
            href = f"https://gitlab.com/acme/app.git/gitlab-lfs/objects/{LARGE_OID}"
            link = {"href": href, "header": {"Authorization": self.headers["Authorization"]}}
        found = {"oid": LARGE_OID, "size": len(LARGE_FILE), "authenticated": True, "actions": {"download": link}}
        self.reply({"objects": [found]}, content_type="application/vnd.git-lfs+json")

    def serve_github(self):
        if not self.route.endswith("/graphql"):
            answer = {"login": "bot", "temp_clone_token": "a-login-for-git"}
            self.reply(answer, 201 if self.command == "POST" else 200, headers={"X-Oauth-Scopes": "repo, read:org"})
            return
        request = json.loads(self.body)
        query, variables = request["query"], request.get("variables") or {}
        name = variables.get("name") or variables.get("repo")
        if "createPullRequest" in query:
            url = f"https://{self.headers['Host'].removeprefix('api.')}/acme/app/pull/7"
            data = {"createPullRequest": {"pullRequest": {"id": "PR_7", "url": url}}}
        elif re.match(r"query \w+ProjectItems", query):
            data = {}
        elif "pullRequests(" in query:
            data = {"repository": {"pullRequests": {"nodes": []}}}
        elif "pullRequest(" in query:
            data = {"repository": {"pullRequest": {"number": 7, "title": "Mend it", "state": "OPEN"}}}
        elif "issues(" in query:
            data = {"repository": {"hasIssuesEnabled": True, "issues": {"nodes": []}}}
        elif "issueOrPullRequest(" in query:
            data = {"repository": {"hasIssuesEnabled": True, "issue": {"number": 3, "title": "It is broken"}}}
        elif "repository(" in query:
            about = {"owner": {"login": "acme"}, "defaultBranchRef": {"name": "main"}, "viewerPermission": "WRITE"}
            data = {"repository": {"id": f"R_{name}", "name": name, **about}}
        else:
            data = {"viewer": {"login": "bot"}} if "viewer" in query else {}
        self.reply({"data": data})

    def serve_gitlab(self):
        path = self.route.removeprefix("/api/v4")
        if path == "/user":
            self.reply({"id": 1, "username": "bot"})
        elif project := re.fullmatch(r"/projects/([^/]+)", path):
            name = {"11": "acme/app", "12": "acme/other"}.get(project[1], unquote(project[1]))
            about = {"default_branch": "main", "merge_requests_enabled": True, "runners_token": "a-runner-token"}
            urls = {"web_url": f"https://gitlab.com/{name}", "http_url_to_repo": f"https://gitlab.com/{name}.git"}
            self.reply({"id": 11 if name == "acme/app" else 12, "path_with_namespace": name, **about, **urls})
        elif self.command == "POST":
            url = "https://gitlab.com/acme/app/-/merge_requests/7"
            self.reply({"id": 70, "iid": 7, "title": json.loads(self.body)["title"], "web_url": url}, 201)
        else:
            self.reply([])

    def serve_model(self):
        if self.server.model_status != 200:
            self.reply({"error": "try later"}, self.server.model_status)
        elif self.credential() != MODEL_KEY:
            self.reply({"error": {"message": "wrong key"}}, 401)
        elif self.route == "/v1/embeddings":
            self.reply({"data": []})
        else:
            self.stream(self.anthropic_events() if self.route == "/v1/messages" else self.openai_events())

    def words(self):
        """The second comes only once the client has shown the first, so a gateway that buffers never gets it."""
        yield "first "
        if self.server.word_shown.acquire(timeout=20):
            yield "second"

    def openai_events(self):
        for word in self.words():
            yield b"data: %s\n\n" % json.dumps({"choices": [{"index": 0, "delta": {"content": word}}]}).encode()
        yield b"data: [DONE]\n\n"

    def anthropic_events(self):
        def event(kind, **members):
            return f"event: {kind}\ndata: {json.dumps({'type': kind, **members})}\n\n".encode()

        yield event("message_start", message={"id": "1", "role": "assistant", "content": [], "usage": {}})
        yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        for word in self.words():
            yield event("content_block_delta", index=0, delta={"type": "text_delta", "text": word})
        yield event("content_block_stop", index=0)
        yield event("message_stop")


class CorporateProxy(Handler):
    """Whatever host is asked for, it leads to the stand-ins."""

    def do_CONNECT(self):
        self.server.seen.append(Seen("CONNECT", self.path, "", dict(self.headers), b""))
        if self.headers["Proxy-Authorization"] != "Basic " + base64.b64encode(b"staff:pass word").decode():
            self.reply({}, 407)
            return
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.close_connection = True
        with suppress(OSError), self.server.tls.wrap_socket(self.connection.dup(), server_side=True) as inner:
            Handler(inner, self.client_address, self.server)


class Upstreams(ThreadingHTTPServer):
    """One port, which takes TLS, and also the plain requests of a proxy's client."""

    request_queue_size = 128

    model_status = 200

    def __init__(self, folder: Path):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.ca_file, self.seen = str(folder), folder / "ca.pem", []
        self.tls = make_certificate(folder)
        self.word_shown = threading.Semaphore(0)
        self.url = f"https://localhost:{self.server_port}"
        self.proxy_url = f"http://staff:pass%20word@127.0.0.1:{self.server_port}"
        make_repositories(folder)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request, client_address):
        with suppress(OSError):
            if request.recv(1, socket.MSG_PEEK) != b"\x16":
                CorporateProxy(request, client_address, self)
                return
            with self.tls.wrap_socket(request.dup(), server_side=True) as inner:
                Handler(inner, client_address, self)

    def refs(self, name="app"):
        return run("git", "for-each-ref", "--format=%(refname) %(subject)", cwd=f"{self.folder}/acme/{name}.git")
