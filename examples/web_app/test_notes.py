"""These tests need the real Postgres and Redis of compose.yaml."""

import threading
import unittest
from urllib.request import urlopen
from wsgiref.simple_server import make_server

import notes


class NotesTest(unittest.TestCase):
    def test_a_posted_note_is_stored_and_cached(self) -> None:
        with make_server("127.0.0.1", 0, notes.application) as server:
            threading.Thread(target=server.handle_request).start()
            with urlopen(f"http://127.0.0.1:{server.server_port}", b"Buy milk") as reply:
                page = reply.read()
        assert page.endswith(b"Buy milk\n")
        assert "Buy milk" in notes.query("SELECT text FROM notes")
        assert notes.cache.get("notes") == page
