"""A corporate proxy that leads each host to a port on the loopback, so that a test can use real host names."""

import socket
import ssl
import subprocess
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from scripted_model import running


def require_only_loopback() -> None:
    assert [name for _, name in socket.if_nameindex() if name.startswith(("en", "eth", "wl"))] == [], (
        "run this through scripts/checks/labs.sh, which leaves it only the loopback"
    )


def pass_on(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class Internet(ExitStack):
    """It writes one certificate for all `hosts` into `folder`, as tls.pem and tls.key."""

    def __init__(self, folder: Path, hosts: list[str]) -> None:
        super().__init__()
        require_only_loopback()
        self.folder = folder
        self.ports: dict[str, int] = {}
        """This maps HOST:PORT to a local port."""
        names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in hosts)
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "tls.key")
        request = ("openssl", "req", "-x509", *key, "-subj", "/CN=test", "-addext", names, "-out", "tls.pem")
        subprocess.run(request, cwd=folder, check=True, capture_output=True)
        ports = self.ports

        class Proxy(BaseHTTPRequestHandler):
            def do_CONNECT(self) -> None:
                with socket.create_connection(("127.0.0.1", ports[self.path])) as server:
                    self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    threading.Thread(target=pass_on, args=(self.connection, server), daemon=True).start()
                    pass_on(server, self.connection)

        url = f"http://127.0.0.1:{self.enter_context(running(ThreadingHTTPServer(('127.0.0.1', 0), Proxy)))}"
        self.env = {"https_proxy": url, "http_proxy": url, "SSL_CERT_FILE": str(folder / "tls.pem")}
        self.env["RES_OPTIONS"] = "attempts:0"

    def serve_https(self, host: str, handler: Callable[..., BaseHTTPRequestHandler]) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "tls.pem", self.folder / "tls.key")
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        self.ports[f"{host}:443"] = self.enter_context(running(server))
