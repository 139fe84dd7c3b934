"""A host address at which a sandbox's ports answer, for frameworks that expect a container's own address."""

import contextlib
import secrets
import socket
import socketserver
import threading

from .. import Error, Forward, Sandbox

_MOST_PORTS = 64
_POLL_SECONDS = 0.25
_LISTENING = "0A"


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


class _Relay(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, address: str, forward: Forward) -> None:
        super().__init__((address, forward.port.guest), socketserver.BaseRequestHandler)
        self.forward = forward
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request: socket.socket | tuple[bytes, socket.socket], client_address: object) -> None:
        assert isinstance(request, socket.socket)
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.forward.port.local)) as inside:
            threading.Thread(target=_copy, args=(request, inside), daemon=True).start()
            _copy(inside, request)


class LoopbackAddress:
    """An address in 127.0.0.0/8 that relays each port on which the sandbox listens on all its addresses.

    A sandbox's own address does not serve: a rootless engine, a cluster or `network="none"` gives no route to it.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self.text = "127." + ".".join(str(1 + secrets.randbelow(254)) for _ in range(3))
        self._sandbox = sandbox
        self._relays: dict[int, _Relay] = {}
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._poll, daemon=True).start()

    def _poll(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            self.update()

    def _listening_ports(self) -> list[int]:
        table = self._sandbox.exec(["cat", "/proc/net/tcp", "/proc/net/tcp6"], sensitive=True).stdout
        rows = [line.split() for line in table.splitlines()]
        places = [row[1].split(":") for row in rows if row[3:4] == [_LISTENING]]
        return sorted(int(port, 16) for address, port in places if int(address, 16) == 0)[:_MOST_PORTS]

    def update(self) -> None:
        """Relays the ports that have opened. One that the host has taken is left out."""
        with self._lock, contextlib.suppress(Error, ValueError):
            for port in () if self._closed.is_set() else self._listening_ports():
                if port not in self._relays and len(self._relays) < _MOST_PORTS:
                    with contextlib.suppress(OSError):
                        self._relays[port] = _Relay(self.text, self._sandbox.forward(port))

    def close(self) -> None:
        """Closes every port."""
        self._closed.set()
        with self._lock:
            while self._relays:
                _, relay = self._relays.popitem()
                relay.shutdown()
                relay.server_close()
                relay.forward.close()
