from pathlib import Path

import pytest
from support import DEVCONTAINER, OFFLINE, exists, run, saved_in, sh

from sandboxctl import AsyncSandbox, Error, IgnoredPath, Manager, Mount, Sandbox

WITH_GIT = OFFLINE | {"image": DEVCONTAINER}


def test_a_block_that_raises_saves_its_work(repository: Path, tmp_path: Path) -> None:
    box = Sandbox(**WITH_GIT, mounts=[Mount(repository)])
    sh(box, "git mv NOTES.md README.md && git commit -qm second && echo loose >extra")
    sh(box, "mkdir out && echo 1 >out/file && echo out/ >.gitignore")
    with pytest.raises(ZeroDivisionError), box:
        print(1 / 0)

    manager = Manager()
    (saved,) = saved_in(repository)
    assert saved.name == box.name
    assert "unapplied" in saved.saved_work
    assert saved.saved_bytes > 0
    assert manager.inspect(box.name).folders == [repository]
    diff = manager.diff(box.name)
    assert [(change.path, change.renamed_from, change.renamed_to) for change in diff.changes] == [
        (".gitignore", "", ""),
        ("NOTES.md", "", "README.md"),
        ("README.md", "NOTES.md", ""),
        ("extra", "", ""),
    ]
    assert diff.ignored == [IgnoredPath("out/", files=1, bytes=2, by_agent=True)]
    exported = manager.export_work(box.name, tmp_path / "exported")
    assert {change.path for change in exported.changes} == {change.path for change in diff.changes} | {"out/file"}
    assert [file.read_text() for file in (tmp_path / "exported").rglob("extra")] == ["loose\n"]

    result = manager.merge(box.name, branch="agent")
    assert [ref.commit for ref in result.merged] == run("git", "rev-parse", "agent", cwd=repository).split()
    assert "extra" in [change.path for change in result.applied.changes]
    assert run("git", "log", "--format=%s", "agent", cwd=repository) == "second\nfirst\n"
    assert (repository / "extra").read_text() == "loose\n"
    assert saved_in(repository) == []


def test_a_block_that_raises_from_its_own_conflict_saves_its_work(repository: Path) -> None:
    notes = repository / "NOTES.md"
    box = Sandbox(**OFFLINE, mounts=[Mount(repository)])
    sh(box, "echo agent >NOTES.md")
    notes.write_text("user\n")
    with pytest.raises(Error) as caught, box:
        box.apply()
    assert caught.value.code == "conflict"
    assert notes.read_text() == "user\n"

    manager = Manager()
    assert [change.conflict for change in manager.diff(box.name).changes] == [True]
    manager.apply(box.name, force=True)
    assert notes.read_text() == "agent\n"
    manager.apply(box.name, undo=True)
    assert notes.read_text() == "user\n"
    manager.gc(saved=True, folder=repository)


def test_only_discard_work_and_an_explicit_gc_drop_work(repository: Path, tmp_path: Path) -> None:
    with Sandbox(**OFFLINE, mounts=[Mount(repository)], discard_work=True) as box:
        sh(box, "touch dropped")
    assert saved_in(repository) == []
    assert not exists(box.name)

    with Sandbox(**OFFLINE, mounts=[Mount(repository)]) as box:
        sh(box, "touch kept")
    manager = Manager()
    (tmp_path / "other").mkdir()
    assert manager.gc() == manager.gc(saved=True, older_than="1h") == []
    assert manager.gc(saved=True, folder=tmp_path / "other") == []
    assert [one.saved for one in manager.gc(saved=True, folder=repository, dry_run=True)] == [box.name]
    assert [one.saved for one in manager.gc(saved=True, folder=repository)] == [box.name]
    assert saved_in(repository) == []


async def test_the_same_calls_can_be_awaited(repository: Path, tmp_path: Path) -> None:
    notes = repository / "NOTES.md"
    async with AsyncSandbox(**WITH_GIT, mounts=[Mount(repository)]) as box:
        await box.shell("echo new >NOTES.md")
        await box.apply()
        assert notes.read_text() == "new\n"
        await box.apply(undo=True)
        assert notes.read_text() == "old\n"
        assert (await box.shell("git commit -qam second")).ok
        assert [change.path for change in (await box.export_work(tmp_path / "exported")).changes] == ["NOTES.md"]
        assert [ref.repository for ref in (await box.merge()).merged] == [repository]
    assert run("git", "log", "--format=%s", cwd=repository) == "second\nfirst\n"
    assert run("git", "status", "--short", cwd=repository) == ""
    assert saved_in(repository) == []
