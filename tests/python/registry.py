"""Debian's docker-registry on the loopback, a token server for it, and a front that a test can make misbehave."""

import base64
import gzip
import json
import socket
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from local_engine import ARCHITECTURE, config_for, digest
from support import run
from upstreams import make_certificate

PASSWORD = "s3cret:?>~é"
REFRESH_TOKEN = "refresh-7c1e"
LOGIN = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
OCI = "application/vnd.oci.image"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with suppress(ConnectionError):
            self.server.answer(self)

    do_POST = do_GET

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(answer, tls=None):
    """Gives the address of a server that calls `answer` with each request's Handler."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer = answer
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"localhost:{server.server_port}"
        server.shutdown()


class Registries(ExitStack):
    """Three registries show one storage: `plain` with no login, and `basic` and `token` over TLS."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        realm = self.enter_context(serving(self.give_token, make_certificate(folder)))
        hashed = run("perl", "-e", "print crypt($ARGV[0], '$2a$04$' . 'e' x 22)", PASSWORD)
        (folder / "users").write_text(f"me:{hashed}\n")
        signer = ("-newkey", "rsa:2048", "-nodes", "-x509", "-subj", "/CN=tokens", "-keyout", "signer.key")
        run("openssl", "req", *signer, "-out", "signer.pem", cwd=folder)
        token = {"realm": f"https://{realm}/token", "service": "test", "issuer": "test", "rootcertbundle": "signer.pem"}
        self.plain = self.start(None)
        self.basic = self.start({"htpasswd": {"realm": "test", "path": "users"}})
        self.token = self.start({"token": token})

    def start(self, auth):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(self.folder / "storage")}}}
        settings["http"] = {"addr": f"127.0.0.1:{port}"}
        if auth:
            settings["auth"], settings["http"]["tls"] = auth, {"certificate": "tls.pem", "key": "tls.key"}
        (self.folder / f"{port}.yml").write_text(json.dumps(settings))
        argv = ["docker-registry", "serve", f"{port}.yml"]
        server = subprocess.Popen(argv, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        self.enter_context(server)
        self.callback(server.kill)
        assert any(b"listening on" in line for line in server.stderr)
        threading.Thread(target=server.stderr.read, daemon=True).start()
        return f"localhost:{port}"

    def give_token(self, request):
        """Anyone may pull what is under `public/`."""
        form = request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()
        query = {name: values[0] for name, values in parse_qs(form or urlsplit(request.path).query).items()}
        login = request.headers.get("Authorization") or query.get("refresh_token")
        if login not in (None, f"Basic {LOGIN}", REFRESH_TOKEN):
            return request.reply(401, json.dumps({"errors": [{"message": f"bad login {login}"}]}).encode())
        kind, name, actions = query["scope"].split(":")
        access = [{"type": kind, "name": name, "actions": [actions]}] if login or name.startswith("public/") else []
        claims = {"iss": "test", "aud": query["service"], "exp": int(time.time()) + 600, "nbf": 0, "access": access}
        return request.reply(200, json.dumps({"access_token" if form else "token": self.sign(claims)}).encode())

    def sign(self, claims):
        def encode(data):
            return base64.urlsafe_b64encode(data).rstrip(b"=")

        certificate = base64.b64encode(ssl.PEM_cert_to_DER_cert((self.folder / "signer.pem").read_text())).decode()
        text = b".".join(encode(json.dumps(part).encode()) for part in ({"alg": "RS256", "x5c": [certificate]}, claims))
        argv = ["openssl", "dgst", "-sha256", "-sign", self.folder / "signer.key"]
        return (text + b"." + encode(subprocess.run(argv, input=text, capture_output=True, check=True).stdout)).decode()

    def ask(self, method, path, body=None, headers=None):
        connection = HTTPConnection(self.plain)
        connection.request(method, path, body, headers or {"Accept": f"{OCI}.manifest.v1+json, {OCI}.index.v1+json"})
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        assert reply.status < 300, content
        return reply, content

    def push_blob(self, name, kind, blob):
        place = urlsplit(self.ask("POST", f"/v2/{name}/blobs/uploads/")[0].headers["Location"])
        self.ask("PUT", f"{place.path}?{place.query}&digest={digest(blob)}", blob)
        return {"mediaType": f"{OCI}.{kind}", "digest": digest(blob), "size": len(blob)}

    def push_manifest(self, name, kind, **members):
        kind = f"{OCI}.{kind}.v1+json"
        text = json.dumps({"schemaVersion": 2, "mediaType": kind, **members}).encode()
        self.ask("PUT", f"/v2/{name}/manifests/latest", text, {"Content-Type": kind})
        return {"mediaType": kind, "digest": digest(text), "size": len(text)}

    def push(self, name, layers, compression="gzip", architecture=ARCHITECTURE):
        """Gives the manifest's descriptor."""

        def compress(layer):
            if compression == "gzip":
                return gzip.compress(layer, 1, mtime=0)
            return subprocess.run(["zstd"], input=layer, capture_output=True, check=True).stdout

        config = self.push_blob(name, "config.v1+json", config_for(layers, architecture))
        blobs = [self.push_blob(name, f"layer.v1.tar+{compression}", compress(layer)) for layer in layers]
        manifest = self.push_manifest(name, "manifest", config=config, layers=blobs)
        return manifest | {"platform": {"os": "linux", "architecture": architecture}}
