"""A web application that keeps notes in Postgres, and caches their list in Redis."""

import os
from collections.abc import Iterable
from contextlib import closing
from wsgiref.simple_server import make_server
from wsgiref.types import StartResponse, WSGIEnvironment

import pg8000
import redis

cache = redis.Redis("cache")


def query(statement: str, *values: str) -> list[str]:
    """Gives the first column of the statement's rows."""
    with closing(pg8000.connect(user="postgres", host="db", password=os.environ["DATABASE_PASSWORD"])) as database:
        cursor = database.cursor()
        cursor.execute("CREATE TABLE IF NOT EXISTS notes (id serial, text text)")
        cursor.execute(statement, values)
        rows = [row[0] for row in cursor.fetchall()]
        database.commit()
        return rows


def application(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
    """POST adds a note. Every request gives all notes, one on a line."""
    if request["REQUEST_METHOD"] == "POST":
        text = request["wsgi.input"].read(int(request["CONTENT_LENGTH"])).decode()
        query("INSERT INTO notes (text) VALUES (%s) RETURNING text", text)
        cache.delete("notes")
    if (page := cache.get("notes")) is None:
        page = "".join(f"{note}\n" for note in query("SELECT text FROM notes ORDER BY id")).encode()
        cache.set("notes", page)
    respond("200 OK", [("Content-Type", "text/plain; charset=utf-8")])
    return [page]


if __name__ == "__main__":
    make_server("", 8000, application).serve_forever()
