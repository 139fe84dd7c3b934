"""The local engine's store: what it reads, what it shares, and what it refuses."""

import gzip
import io
import json
import os
import random
import secrets
import struct
import subprocess
import tarfile

import pytest
from local_engine import config_for, digest, docker_archive, entry, layer_of, new_engine, tar
from support import run

from sandboxctl import Manager, UsageError

FOLDER, LINK, HARD_LINK = ({"type": kind} for kind in (tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE))
# This is cap_net_bind_service=ep.
CAPABILITY = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0).decode("ascii")
SURVEY = "tar --create --sort=name --numeric-owner --xattrs --xattrs-include=security.capability --directory=/ t"


@pytest.fixture
def engine():
    with new_engine() as made:
        yield made


@pytest.fixture(params=["root", "rootless"])
def each_engine(request):
    with new_engine(request.param == "rootless") as made:
        yield made


def random_layer(chance, lower):
    """Gives a layer such as a builder writes, and updates `lower`, which maps a path to "folder" or its first entry."""
    entries, files = [], []

    def forget(prefix):
        for path in [one for one in lower if f"{one}/".startswith(prefix)]:
            del lower[path]

    def add(path, kind, data=b"", **fields):
        owner = {"uid": chance.choice([0, 1, 4242, 65000]), "gid": chance.choice([0, 7, 4242])}
        mode = chance.choice([0o644, 0o600, 0o755, 0o4755, 0o2750, 0o1777, 0])
        if kind != "folder" or lower.get(path) != "folder":
            forget(f"{path}/")
        entries.append(entry(path, data, **{"mode": mode, "mtime": chance.randrange(10**9), **owner, **fields}))
        lower[path] = kind if kind == "folder" else entries[-1][0]

    def add_folder(path):
        was_folder = lower.get(path) == "folder"
        add(path, "folder", **FOLDER)
        if was_folder and chance.random() < 0.2:
            forget(f"{path}/")
            lower[path] = "folder"
            entries.append(entry(f"{path}/.wh..wh..opq"))
        for name in sorted(chance.sample(["a", "b", "c d", "é", "x" * 120], 4)):
            add_child(path, name)

    def add_child(folder, name):
        path = f"{folder}/{name}"
        kind = chance.choice(["folder"] * 3 + ["file", "file", "capable", "link", "hard link", "fifo", "gone", "gone"])
        if kind == "folder" and path.count("/") < 4:
            add_folder(path)
        elif kind in ("file", "capable"):
            attributes = {"SCHILY.xattr.security.capability": CAPABILITY} if kind == "capable" else {}
            add(path, kind, chance.randbytes(chance.randrange(3000)), pax_headers=attributes)
            files.append(entries[-1][0])
        elif kind == "link":
            add(path, kind, linkname=chance.choice(["a", "../b", "/t/a", "/missing"]), **LINK)
        elif kind == "hard link" and files:
            first = chance.choice(files)
            same = {key: getattr(first, key) for key in ("mode", "uid", "gid", "mtime", "pax_headers")}
            add(path, kind, linkname=first.name, **HARD_LINK, **same)
            lower[path] = first
        elif kind == "fifo":
            add(path, kind, type=tarfile.FIFOTYPE)
        elif kind == "gone" and path in lower:
            forget(f"{path}/")
            entries.append(entry(f"{folder}/.wh.{name}"))

    add_folder("t")
    return tar(*entries)


def surveyed(archive):
    """Gives the facts of each path, and the first name of each hard link's file."""
    facts, links = {}, {}
    with tarfile.open(fileobj=io.BytesIO(archive)) as read:
        for one in read:
            content = digest(read.extractfile(one).read()) if one.isreg() else one.linkname
            capability = one.pax_headers.get("SCHILY.xattr.security.capability")
            facts[one.name] = (one.type, one.mode, one.uid, one.gid, one.isdir() or one.mtime, capability, content)
            if one.islnk():
                facts[one.name], links[one.name] = facts[one.linkname], one.linkname
    return facts, links


def test_random_layer_stacks_show_the_files_that_docker_shows():
    with new_engine() as root, new_engine(is_rootless=True) as rootless:
        for seed in range(8):
            chance, expected = random.Random(seed), {}
            layers = [layer_of("debian"), *(random_layer(chance, expected) for _ in range(chance.randrange(2, 7)))]
            name = f"sandboxctl-local/test-{secrets.token_hex(6)}:latest"
            # Both engines pass over a layer that they have.
            archive = docker_archive(name, [b"", *layers[1:]] if seed else layers, config_for(layers))
            subprocess.run(["docker", "load", "--quiet"], input=archive, check=True)
            try:
                command = ["docker", "run", "--rm", "--network", "none", name, *SURVEY.split()]
                on_docker, _ = surveyed(subprocess.run(command, capture_output=True, check=True).stdout)
            finally:
                run("docker", "rmi", name)
            assert on_docker.keys() == expected.keys(), f"seed {seed}"
            # Docker on fuse-overlayfs does not always show a hard link as one, so the layers say which they are.
            first = {expected[path]: path for path in reversed(on_docker)}
            links = {path: first[one] for path, one in expected.items() if one != "folder" and first[one] != path}
            for one in (root, rootless):
                one.cli("image", "import", "-", data=archive)
                status, out, err = one.call(
                    "run", "--root", "--image", name, "--network", "none", "--", *SURVEY.split()
                )
                assert status == 0, err
                assert surveyed(out) == (on_docker, links), f"seed {seed}"


def test_a_hostile_layer_writes_nothing_outside_the_store(each_engine):
    victim = each_engine.home / "victim"
    victim.mkdir(mode=0o777)
    (victim / "file").write_text("mine")
    for path in (victim, victim / "file"):
        path.chmod(0o777)
    before = run("ls", "-laR", "--full-time", "--ignore=..", victim)
    up = "../" * 12 + str(victim)
    attacks = {
        "leads out": [entry(f"{up}/new")],
        "leads out of": [entry("a", linkname=f"{up}/file", **HARD_LINK)],
        "No such file": [entry("a", linkname=f"{victim}/file", **HARD_LINK)],
        "Not a directory": [entry("a", linkname=str(victim), **LINK), entry("a/new")],
        "Not a dir": [entry("a", linkname=up, **LINK), entry("a/.wh.file")],
        "No such": [entry("a", linkname=str(victim), **LINK), entry("b", linkname="a/file", **HARD_LINK)],
        "levels of symbolic links": [entry("a", linkname="a", **LINK), entry("a/new")],
        "deletes no file": [entry("a/.wh...")],
        "too long": [entry("a/" * 3000)],
    }
    for cause, entries in attacks.items():
        status, _, err = each_engine.call("image", "import", "-", data=docker_archive("bad:1", [tar(*entries)]))
        assert status != 0, err
        assert cause in err, err
    assert each_engine.images() == each_engine.names_in("layers") == each_engine.names_in("tmp") == []

    redirect = {"SCHILY.xattr.user.overlay.redirect": "/etc", "SCHILY.xattr.trusted.overlay.opaque": "y"}
    harmless = tar(
        entry(f"{victim}/absolute"),
        *(entry("t/over", linkname=f"{victim}/file", **LINK), entry("t/over", b"inside")),
        *(entry("t/mode", linkname=f"{victim}/file", **LINK), entry("t/mode", mode=0, pax_headers=redirect, **FOLDER)),
        entry("t/disk", type=tarfile.BLKTYPE, devmajor=8, mode=0o666),
        entry("t/memory", type=tarfile.CHRTYPE, devmajor=1, devminor=1, mode=0o666),
        entry("t/zeros", bytes(64 << 20)),
    )
    each_engine.load("odd:1", layer_of("tiny"), harmless)
    assert (
        each_engine.sh("odd:1", "ls /t /t/mode; cat /t/over", "--root") == "/t:\nmode\nover\nzeros\n\n/t/mode:\ninside"
    )
    assert next(each_engine.store.glob("layers/*/files/t/zeros")).stat().st_blocks < 1000
    assert run("ls", "-laR", "--full-time", "--ignore=..", victim) == before


def test_layers_are_shared_and_go_with_their_last_image(each_engine):
    engine, base = each_engine, layer_of("tiny")
    engine.load("one:latest", base, tar(entry("word", b"one")))
    engine.load("two:latest", base, tar(entry("word", b"two")))
    assert len(engine.names_in("layers")) == 3
    engine.cli("start", "--name", "box", "--image", "one", "--network", "none")
    assert "sandbox" in engine.refusal("image", "rm", "one")
    engine.load("one:latest", base, tar(entry("word", b"newer")))
    assert engine.cli("image", "gc") == ""
    assert engine.images() == ["one:latest", "two:latest", None]
    assert engine.cli("shell", "box", "-c", "cat /word") + engine.sh("one", "cat /word") == "onenewer"
    engine.cli("stop", "box")
    assert len(engine.cli("image", "gc").split()) == 1
    assert engine.call("image", "rm", "one", "missing")[:2] == (125, b"one:latest\n")
    assert engine.sh("two", "cat /word") == "two"
    engine.cli("image", "rm", "two")
    assert engine.images() == engine.names_in("layers") == engine.names_in("tmp") == []
    assert "image ls" in engine.refusal("image", "rm", "two")


def podman_of(engine):
    """Gives the command for a Podman of the guest's own, where the engine looks for one."""
    (engine.home / ".config/containers").mkdir(parents=True)
    (engine.home / ".config/containers/storage.conf").write_text('[storage]\ndriver = "vfs"\n')
    settings = '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\nruntime = "runc"\n'
    (engine.home / ".config/containers/containers.conf").write_text(settings)
    run("install", "-d", "-o", "4242", "-m", "700", engine.home / "run")
    run("chown", "-R", "4242", engine.home / ".config")
    engine.env["XDG_RUNTIME_DIR"] = str(engine.home / "run")

    def podman(*arguments, data=b""):
        argv = [*engine.prefix, "podman", *arguments]
        finished = subprocess.run(argv, env=engine.env, cwd=engine.home, input=data, capture_output=True)
        assert finished.returncode == 0, finished.stderr.decode()

    return podman


def test_podman_gives_images_and_archives_and_buildah_builds():
    with new_engine(is_rootless=True) as engine:
        podman = podman_of(engine)
        try:
            podman("load", data=docker_archive("localhost/app:1", [layer_of("tiny"), tar(entry("word", b"podman"))]))
            assert engine.sh("localhost/app:1", "cat /word", "--pull", "never") == "podman"
            engine.cli("image", "rm", "localhost/app:1")
            podman("save", "--format", "oci-archive", "--output", "oci.tar", "localhost/app:1")
            assert engine.cli("image", "import", "oci.tar") == "localhost/app:1\n"
            assert engine.sh("localhost/app:1", "cat /word") == "podman"

            (engine.home / "project").mkdir()
            (engine.home / "project/note").write_text(" and buildah")
            build = ("run", "--build", "project", "--network", "none", "-c", "cat /word")
            dockerfile = "FROM localhost/app:1\nCOPY note /note\nRUN cat /note >>/word\n"
            (engine.home / "project/Dockerfile").write_text(dockerfile)
            assert engine.cli(*build) == "podman and buildah"
            modern = "ARG TARGETARCH\nRUN --mount=type=secret,id=key echo $TARGETARCH $(cat /run/secrets/key) >/word\n"
            (engine.home / "project/Dockerfile").write_text(dockerfile + modern)
            told = engine.cli(*build, "--build-secret", "id=key,src=project/note")
            assert told in ("amd64 and buildah\n", "arm64 and buildah\n")
            (engine.home / "project/Dockerfile").write_text(dockerfile + "RUN echo my-$((1 + 1))-cents; false\n")
            assert "my-2-cents" in engine.refusal(*build)
        finally:
            # This ends the process that holds Podman's user namespace.
            podman("system", "migrate")


def test_an_image_of_dockers_is_taken_and_follows_its_tag_and_docker_builds(engine):
    name = f"sandboxctl-local/test-{secrets.token_hex(6)}"
    assert "image pull" in engine.refusal("run", "--image", "sandboxctl-local/tiny", "--pull", "never", "-c", "true")
    del engine.env["DOCKER_HOST"]
    engine.env |= {key: value for key, value in os.environ.items() if key == "DOCKER_HOST"}
    try:
        for image, has_bash in (("tiny", "yes\n"), ("busybox", "")):
            run("docker", "tag", f"sandboxctl-local/{image}", name)
            assert engine.sh(name, "[ ! -e /bin/bash ] || [ -L /bin/bash ] || echo yes", "--pull", "never") == has_bash
    finally:
        run("docker", "rmi", name)
    (engine.home / "project").mkdir()
    (engine.home / "project/Dockerfile").write_text(f"FROM sandboxctl-local/tiny\nENV WORD={name}\n")
    assert engine.cli("run", "--build", "project", "--network", "none", "-c", "echo $WORD") == f"{name}\n"
    run("docker", "rmi", *(one for one in engine.images() if one and name not in one))


def test_the_library_imports_a_root_file_system_and_a_compressed_archive(engine):
    manager = Manager(engine=f"local://{engine.store}")
    (engine.home / "root.tar").write_bytes(layer_of("tiny"))
    (engine.home / "saved.tar.gz").write_bytes(gzip.compress(docker_archive("saved:1", [layer_of("tiny")]), 1))
    (root,) = manager.import_images(engine.home / "root.tar", "root")
    (saved,) = manager.import_images(engine.home / "saved.tar.gz")
    assert manager.images() == [root, saved]
    assert root.reference == "root:latest"
    assert root.bytes > 1 << 20
    assert engine.sh("root", "id -un") == "agent\n"
    assert manager.remove_image("saved:1") == saved
    assert manager.gc_images() == []
    with pytest.raises(UsageError, match="only the local engine"):
        Manager().images()


def test_a_damaged_archive_leaves_no_image(engine):
    layers = [layer_of("tiny"), tar(entry("word", b"right"))]
    whole = docker_archive("app:1", layers)
    archives = {
        "should have the digest": docker_archive(
            "app:1", [layers[0], tar(entry("word", b"wrong"))], config_for(layers)
        ),
        "docker save": whole[: len(whole) // 2],
        "has no manifest.json": tar(entry("notes.txt")),
        "not Linux": docker_archive("app:1", [], json.dumps({"os": "windows"}).encode()),
        "over 480 layers": docker_archive("app:1", [tar()] * 481),
    }
    for cause, archive in archives.items():
        assert cause in engine.refusal("image", "import", "-", data=archive)
    assert engine.images() == engine.names_in("tmp") == []
    engine.cli("image", "gc")
    assert engine.names_in("layers") == []


def test_an_import_cannot_name_an_image_by_a_digest(engine):
    pinned = f"app@{digest(b'another image')}"
    assert "only a pull" in engine.refusal("image", "import", "-", pinned, data=layer_of("tiny"))
    engine.load(pinned, layer_of("tiny"))
    assert engine.images() == [None]


def test_a_full_disk_leaves_no_image(engine):
    # The archive is read from a pipe, and takes 12 of the 24 MiB. So the disk fills while its layer is unpacked.
    (engine.home / "large.tar").write_bytes(docker_archive("large:1", [tar(entry("a", random.randbytes(12 << 20)))]))
    script = """mkdir store; mount -t tmpfs -o size=24m none store
        ! cat large.tar | ./sandboxctl image import - 2>&1; ./sandboxctl image ls --json; ls store/layers store/tmp"""
    told = run("unshare", "--mount", "sh", "-ec", script, cwd=engine.home, env=engine.env)
    assert "No space left" in told
    assert "hint: " in told
    assert told.endswith('{"images":[]}\nstore/layers:\n\nstore/tmp:\n')
