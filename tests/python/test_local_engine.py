"""What is particular to the local engine: when it is chosen, its network, and the machines that cannot run it."""

import hashlib
import json
import random
import socket
import subprocess
from contextlib import ExitStack

import pytest
from local_engine import GUEST, layer_of, new_engine
from support import DEBIAN, run

# A namespace stands in for the host, and a second one for all that lies beyond it. Neither has a way out.
HOST, PRIVATE, PUBLIC = "11.0.0.1", "10.9.0.2", "11.0.0.2"
SERVE = "ip link set lo up; busybox httpd -p 8000 -h $0; echo up; read line"


@pytest.fixture(params=["root", "rootless"])
def engine(request):
    with new_engine(request.param == "rootless") as made:
        made.load("tiny:latest", layer_of("tiny"))
        yield made


@pytest.fixture
def networked(engine):
    (engine.home / "page").write_text("found")
    with ExitStack() as stack:

        def namespace():
            argv = ["unshare", "--net", "--pid", "--fork", "--kill-child", "sh", "-ec", SERVE, engine.home]
            holder = stack.enter_context(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            assert holder.stdout.readline() == b"up\n"
            return holder.pid, ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]

        (_, on_host), (beyond, on_beyond) = namespace(), namespace()
        run(*on_host, "ip", "link", "add", "wire", "type", "veth", "peer", "wire", "netns", str(beyond))
        for enter, addresses in ((on_host, [HOST, "10.9.0.1"]), (on_beyond, [PUBLIC, PRIVATE])):
            script = "".join(f"address add {one}/24 dev wire\n" for one in addresses) + "link set wire up\n"
            run(*enter, "ip", "-batch", "-", input=script)
        engine.prefix = [*on_host, *engine.prefix]
        yield engine


def test_public_reaches_neither_a_private_address_nor_the_host(networked):
    targets = {"public": PUBLIC, "private": PRIVATE, "host": HOST, "loopback": "127.0.0.1", "gateway": "10.211.73.1"}
    line = "".join(
        f"timeout 5 wget -qO/dev/null http://{one}:8000/page && echo {name}; " for name, one in targets.items()
    )

    def reached(*flags):
        return networked.cli("run", "--root", "--image", "tiny", *flags, "-c", line + "true").split()

    assert reached() == ["public"]
    assert reached("--allow-host", f"{HOST}:8000") == ["public", "host"]
    assert reached("--allow-host", "10.9.0.0/24", "--allow-host", f"{HOST}:9") == ["public", "private"]
    assert reached("--network", "none") == []
    assert networked.call("run", "--root", "--image", "tiny", "-c", "ip rule add table main priority 1")[0] != 0
    line = line[: line.rindex("timeout")]
    assert reached("--network", "open") == ["public", "private", "host"]


def test_a_published_port_carries_a_large_upload_and_is_free_after_the_stop(engine):
    engine.cli("start", "--name", "box", "--image", "tiny", "--publish", "0:8000")
    with engine.popen("exec", "box", "--", "nc", "-ll", "-p", "8000", "-e", "sha256sum") as server:
        engine.cli("shell", "box", "-c", "until netstat -ltn | grep -q :8000; do :; done")
        port = json.loads(engine.cli("inspect", "box", "--json"))["ports"][0]["local"]
        data = random.randbytes(30 << 20)
        with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            assert connection.recv(64).decode() == hashlib.sha256(data).hexdigest()
        assert "in use" in engine.refusal("start", "--image", "tiny", "--publish", f"{port}:8000")
        if engine.is_rootless:
            assert "from 1024" in engine.refusal("start", "--image", "tiny", "--publish", "80:8000")
        engine.cli("stop", "box")
        server.communicate()
    assert engine.cli("run", "--image", "tiny", "--publish", f"{port}:8000", "-c", "echo free") == "free\n"


@pytest.mark.parametrize("runtime", ["crun", "runc"])
def test_root_inside_is_confined_as_on_docker(engine, runtime):
    line = """grep -E '^(Cap(Bnd|Eff)|NoNewPrivs|Seccomp):' /proc/self/status
        for try in 'unshare -U true' 'mount -t tmpfs none /tmp' 'mknod /tmp/disk b 8 0' 'echo 1 >/proc/sysrq-trigger' \
            'echo 1 >/proc/sys/kernel/panic' 'head -c1 /proc/kcore | grep -a .' 'ls /sys/firmware | grep .' \
            'grep . /proc/keys' 'echo 9 >/sys/fs/cgroup/pids/pids.max' 'hostname other'; do
          (eval "$try") >/dev/null 2>&1 && echo "$try"
        done; true"""
    flags = ("--root", "--network", "none", "--pull", "never", "-c", line)
    on_docker = run("sandboxctl", "run", "--image", "sandboxctl-local/tiny", *flags)
    assert on_docker.endswith("Seccomp:\t2\n")
    assert engine.cli("run", "--image", "tiny", "--runtime", runtime, *flags) == on_docker


@pytest.mark.parametrize("runtime", ["crun", "runc"])
def test_a_folder_on_a_nosuid_file_system_can_be_mounted_read_only(engine, runtime):
    mount = 'mkdir data; mount -t tmpfs -o nosuid,nodev none data; echo found >data/file; exec "$@"'
    engine.prefix = ["unshare", "--mount", "sh", "-ec", mount, "sh", *engine.prefix]
    assert engine.sh("tiny", "cat file; ! touch other", "--mount=./data:ro", "--runtime", runtime) == "found\n"


def test_a_limit_is_enforced_or_refused(engine):
    start = ("run", "--image", "tiny", "--network", "none", "--json", "-c", "tail /dev/zero")
    if engine.is_rootless:
        # The guest has no systemd of its own.
        for limit in ("--memory=64MiB", "--cpus=1", "--pids=100"):
            assert "cannot enforce" in engine.call(*start, limit)[1].decode()
    else:
        for runtime in ("crun", "runc"):
            assert json.loads(engine.call(*start, "--memory=64MiB", "--runtime", runtime)[1])["out_of_memory"]


def test_it_is_chosen_only_where_no_other_engine_is_set_or_installed():
    with new_engine(is_rootless=True) as engine:
        hide = """mount -t tmpfs none /run
            for file in /usr/*bin/docker /usr/*bin/dockerd /usr/*bin/podman /usr/local/*bin/docker*; do
              [ ! -e $file ] || mount --bind /dev/null $file
            done; exec "$@" """
        engine.prefix = ["unshare", "--mount", "sh", "-ec", hide, "sh", *engine.prefix]
        (engine.home / "bin").mkdir()
        engine.env["PATH"] += f":{engine.home}/bin"
        for name in ("SANDBOXCTL_ENGINE", "DOCKER_HOST"):
            del engine.env[name]
        assert engine.images() == []
        for name in ("docker", "podman"):
            (engine.home / "bin" / name).symlink_to("/bin/true")
            assert "only the local engine" in engine.refusal("image", "ls")
            (engine.home / "bin" / name).unlink()
        engine.env["DOCKER_HOST"] = "unix:///missing"
        assert "only the local engine" in engine.refusal("image", "ls")


def check_cause_and_cure(call, cause, cure):
    for arguments in (["doctor"], ["run", "--image", "tiny", "--pull", "never", "--network", "none", "-c", "true"]):
        status, told = call(arguments)
        assert status != 0, told
        assert cause in told, told
        assert cure in told, told


def check_engine_tells(engine, cause, cure):
    def call(arguments):
        status, out, err = engine.call(*arguments)
        return status, out.decode() + err

    check_cause_and_cure(call, cause, cure)


def test_missing_subordinate_ids_get_the_cause_and_the_cure():
    with new_engine(is_rootless=True) as engine:
        (engine.home / "subuid").write_text("other:2000000:65536\n")
        check_engine_tells(engine, "no subordinate ids", "usermod --add-subuids")


def test_a_kernel_that_forbids_user_namespaces_gets_the_cause_and_the_cure():
    # Each user namespace has this setting of its own, so the machine's is left alone.
    forbid = 'echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --ambient-caps=-all "$@"'
    with new_engine() as engine:
        as_guest = ["unshare", f"--map-user={GUEST}", f"--map-group={GUEST}", "--keep-caps"]
        engine.prefix = [*engine.with_guest, *as_guest, "sh", "-ec", forbid, "sh"]
        check_engine_tells(engine, "no more user namespaces", "user.max_user_namespaces")


def test_a_store_on_an_unfit_file_system_gets_the_cause_and_the_cure():
    # An overlay is refused as NFS is, and needs no server.
    mount = 'mkdir -p l u w store; mount -t overlay -o lowerdir=l,upperdir=u,workdir=w none store; exec "$@"'
    with new_engine() as engine:
        engine.prefix = ["unshare", "--mount", "sh", "-ec", mount, "sh"]
        check_engine_tells(engine, "is on an overlay", "--engine local:///PATH")


@pytest.mark.parametrize("user", [0, GUEST])
def test_a_default_container_gets_the_cause_and_the_cure(user):
    with new_engine(is_rootless=True) as engine:
        mounts = [f"--volume={engine.home / name}:/etc/{name}:ro" for name in ("subuid", "subgid", "passwd")]
        mounts += ["--volume=/usr:/usr:ro", f"--volume={engine.home}:/programs:ro"]

        def call(arguments):
            argv = ["docker", "run", "--rm", "--network=none", f"--user={user}", "--env=HOME=/tmp", *mounts, DEBIAN]
            finished = subprocess.run(
                [*argv, "/programs/sandboxctl", arguments[0], "--engine=local", *arguments[1:]],
                capture_output=True,
                text=True,
            )
            return finished.returncode, finished.stdout + finished.stderr

        check_cause_and_cure(call, "a container with the default settings", "--privileged")


def test_a_folder_with_other_files_or_a_newer_store_is_left_alone():
    with new_engine() as engine:
        engine.store.mkdir()
        (engine.store / "notes").write_text("mine")
        for action in ("ls", "gc"):
            assert "is not a store" in engine.refusal("image", action)
        (engine.store / "store.json").write_text('{"format": 2}')
        assert "newer format" in engine.refusal("image", "gc")
        assert engine.names_in(".") == ["notes", "store.json"]


def test_a_store_that_cannot_be_read_is_not_taken_for_an_empty_one():
    with new_engine() as root, new_engine(is_rootless=True) as guest:
        root.load("tiny:latest", layer_of("tiny"))
        for store, cause in ((root.store, "Permission denied"), (guest.program, "Not a directory")):
            for verb in (["ls"], ["image", "ls"]):
                assert cause in guest.refusal(*verb, "--engine", f"local://{store}")
        assert "three slashes" in guest.refusal("ls", "--engine", f"local:{root.store}")
