"""The README's first command, for an ordinary user of a Debian that has no container engine."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from lab import BUILD, Lab
from nested_engine import OPTIONS

SET_UP = """
. /shared/allow_containers.sh
mkdir -p /dev/net; mknod -m 666 /dev/net/tun c 10 200
useradd --create-home --home-dir /var/lib/engine/user user
echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
runuser -u user -- tar -xf /shared/source.tar -C /var/lib/engine/user --one-top-level=source
"""
# The registry has the image that the README names.
SERVE_IMAGE = """
apt-get install -qq --no-install-recommends docker-registry skopeo >/dev/null 2>&1
echo '{version: 0.1, storage: {inmemory: {}}, http: {addr: "127.0.0.1:5000"}}' >/tmp/registry.yml
docker-registry serve /tmp/registry.yml >/tmp/registry.log 2>&1 &
until grep -qs listening /tmp/registry.log; do kill -0 $!; done
skopeo copy --quiet --dest-tls-verify=false docker-archive:/shared/image.tar docker://localhost:5000/ubuntu:24.04
"""


@pytest.fixture
def container(lab: Lab) -> Iterator[str]:
    shared = lab.scratch / "shared"
    shared.mkdir()
    shutil.copy(Path(__file__).with_name("allow_containers.sh"), shared)
    pack = 'cd "$0"; git ls-files -z --cached --others --exclude-standard | tar --null -cf "$1" -T -'
    lab.run("bash", "-eo", "pipefail", "-c", pack, BUILD.parent, shared / "source.tar")
    lab.run("docker", "save", "--output", shared / "image.tar", "sandboxctl-local/debian")
    flags = ("--name", lab.name, *OPTIONS, "--device-cgroup-rule", "c 10:200 rwm", "--volume", f"{shared}:/shared")
    lab.run("docker", "run", *flags, "sandboxctl-local/fresh", "sleep", "infinity")
    yield lab.name
    lab.run("docker", "rm", "--force", "--volumes", lab.name)


def test_the_readme_works_with_no_docker(lab: Lab, container: str) -> None:
    def run(user: str, script: str) -> str:
        return lab.run("docker", "exec", "--user", user, container, "bash", "-ec", script, timeout=1800)

    readme = (BUILD.parent / "README.md").read_text()
    first_command, set_path = re.findall(r"```sh\n(.*)\n(.*)\n", readme)[0]
    run("root", SET_UP)
    assert "hello from /tmp" in run("user", f"cd ~/source; {first_command}")
    assert run("root", "command -v docker dockerd podman || echo none") == "none\n"

    run("root", SERVE_IMAGE)
    example = re.findall(r"```console\n(.*?)```", readme, re.DOTALL)[0].replace("ubuntu:", "localhost:5000/ubuntu:")
    commands = "".join(
        f"{line} || [ $? = 124 ]\n" for line in re.findall(r"^\$ (.*?)(?: +#.*)?$", example, re.MULTILINE)
    )
    told = run("user", f"cd ~/source; {set_path}\nmkdir ~/project; cd ~/project\n{commands}cat notes.txt")
    assert told == "box\nhello from agent in /tmp\nadded     notes.txt\nhello from agent in /tmp\n"
    with_network = "sandboxctl run --image localhost:5000/ubuntu:24.04 -c 'grep -c eth0 /proc/net/dev'"
    assert run("user", f"cd ~/source; {set_path}\n{with_network}") == "1\n"
