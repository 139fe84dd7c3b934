"""Docker on a whole Debian 13 machine, which has what a container lacks: cgroups v2, systemd and AppArmor."""

import shutil
from pathlib import Path

from lab import Lab

UNIT = """
[Unit]
Requires=docker.service
After=docker.service
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
Environment=HOME=/root SHELL_CASES=/shared/cases
ExecStart=/bin/bash -ex /shared/job.sh
StandardOutput=tty
TTYPath=/dev/ttyS1
"""
# An emulated processor is slow, so this is a short set.
TESTS = [
    "[#conformance_test]~*every shell case*",
    "each mode works*",
    "the limits reach the engine",
    "a fork bomb that hits the process limit is killed",
    "by default a sandbox reaches neither*",
]
JOB = f"""
echo /shared/lib >/etc/ld.so.conf.d/zz-tests.conf
ldconfig
docker load --quiet --input /shared/images.tar
docker info --format 'cgroups: {{{{.CgroupVersion}}}} {{{{.CgroupDriver}}}}'
/shared/sandboxctl start --name box --image sandboxctl-local/debian --pull never --memory 64MiB --cpus 0.5 --pids 100
/shared/sandboxctl shell box -c 'cd /sys/fs/cgroup; echo inside: $(cat /proc/self/attr/current {{memory,cpu,pids}}.max)'
/shared/sandboxctl shell box --json -c 'tail /dev/zero' || true
/shared/sandboxctl stop box
/shared/sandboxctl_tests --use-colour no --filenames-as-tags '{",".join(TESTS)}'
"""


def write_disk(lab: Lab, root: Path, disk: Path) -> None:
    root.mkdir()
    container = lab.run("docker", "create", "sandboxctl-local/machine").strip()
    try:
        lab.run("bash", "-eo", "pipefail", "-c", 'docker export "$0" | tar -xC "$1"', container, root)
    finally:
        lab.run("docker", "rm", container)
    # With this file, systemd would take the machine for a container.
    (root / ".dockerenv").unlink()
    lab.copy_programs(root / "shared")
    images = (
        f"sandboxctl-local/{name}" for name in ("bare", "busybox", "debian", "devcontainer", "distroless", "tiny")
    )
    lab.run("docker", "save", "--output", root / "shared/images.tar", *images)
    (root / "shared/job.sh").write_text(JOB)
    (root / "etc/systemd/system/job.service").write_text(UNIT)
    lab.run("mkfs.ext4", "-q", "-d", root, disk, "8G")


def test_the_limits_and_a_short_set_pass(lab: Lab) -> None:
    root, disk, output = (lab.scratch / name for name in ("root", "disk", "output"))
    write_disk(lab, root, disk)
    (kernel,), (initrd,) = root.glob("boot/vmlinuz-*"), root.glob("boot/initrd.img-*")
    lab.run(
        *("qemu-system-x86_64", "-accel", "tcg", "-smp", "2", "-m", "4G", "-nodefaults", "-display", "none"),
        *("-kernel", kernel, "-initrd", initrd, "-no-reboot"),
        *("-append", "root=/dev/vda rw console=ttyS0 panic=-1 systemd.wants=job.service"),
        *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        *("-serial", f"file:{lab.scratch}/console", "-serial", f"file:{output}"),
        timeout=1800,
    )
    shutil.rmtree(root)
    disk.unlink()

    printed = output.read_text()
    assert "All tests passed" in printed, printed
    assert "cgroups: 2 systemd" in printed
    assert "inside: docker-default (enforce) 67108864 50000 100000 100" in printed
    assert '"out_of_memory":true' in printed
