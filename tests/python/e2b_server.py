"""Runs `sandboxctl serve` for a test."""

import http.client
import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

IMAGE = "sandboxctl-local/devcontainer"
OWN = "/sandboxctl/v1/sandboxes"


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


class Server:
    def __init__(self, folder, flags, program="sandboxctl", image=IMAGE):
        self.folder, self.program = Path(folder), program
        self.env = {**os.environ, "SANDBOXCTL_STATE_DIR": str(self.folder / "state")}
        self.argv = [
            program,
            "serve",
            "--image",
            image,
            "--pull",
            "never",
            "--json",
            "--label",
            f"test={self.folder}",
            *map(str, flags),
        ]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.argv, env=self.env, stdout=subprocess.PIPE)
        with self.process.stdout as lines:
            self.variables = json.loads(lines.readline())
        self.url = self.variables["E2B_API_URL"]
        self.port = int(self.url.rpartition(":")[2])

    def key(self, name):
        return (self.folder / f"state/serve/{name}.key").read_text().strip()

    def cli(self, *arguments):
        return subprocess.run([self.program, *arguments], env=self.env, stdout=subprocess.PIPE, check=True).stdout

    def listed(self):
        """Other tests have sandboxes on the same engine."""
        everything = json.loads(self.cli("ls", "--json"))["sandboxes"]
        return {one["name"]: one["state"] for one in everything if one["labels"].get("test") == str(self.folder)}

    def ask(self, method, path, body=None, key=None, **headers):
        """Gives the status, and the JSON or else the bytes. In a header's name, `_` stands for `-`."""
        sent = {"X-API-KEY": self.variables["E2B_API_KEY"] if key is None else key}
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, sent)
            reply = connection.getresponse()
            content = reply.read()
        finally:
            connection.close()
        self.last_headers = reply.headers
        return reply.status, json.loads(content) if reply.getheader("content-type") == "application/json" else content

    def operate(self, method, path, body=None):
        return self.ask(method, OWN + path, body, self.key("operator"))


@contextmanager
def serving(folder, *flags, **options):
    """E2B's SDKs are pointed at the server. Its sandboxes and templates go with it."""
    server = Server(folder, flags, **options)
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in server.variables.items():
                patch.setenv(name, value)
            yield server
    finally:
        server.process.terminate()
        status = server.process.wait()
        for name in server.listed():
            server.cli("stop", "--force", name)
        for record in server.folder.glob("state/serve/templates/*.json"):
            subprocess.run(["docker", "rmi", json.loads(record.read_text())["blueprint"]["image"]], capture_output=True)
    assert status == 0
