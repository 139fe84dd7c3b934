"""A whole Debian 13 machine, which has what a container lacks: cgroups v2, systemd and AppArmor."""

import shutil

from lab import Lab

UNIT = """
[Unit]
After=basic.target dbus.service apparmor.service
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
Environment=HOME=/root SHELL_CASES=/shared/cases
ExecStart=/bin/bash -ex /shared/job.sh
StandardOutput=tty
TTYPath=/dev/ttyS1
"""
LOAD_LIBRARIES = "echo /shared/lib >/etc/ld.so.conf.d/zz-tests.conf; ldconfig\n"


class VirtualMachine:
    """Its files are in `root`, where a test may add to them. Our programs are in its /shared."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.root = lab, lab.scratch / "root"
        self.root.mkdir()
        container = lab.run("docker", "create", "sandboxctl-local/machine").strip()
        try:
            lab.run("bash", "-eo", "pipefail", "-c", 'docker export "$0" | tar -xC "$1"', container, self.root)
        finally:
            lab.run("docker", "rm", container)
        # With this file, systemd would take the machine for a container.
        (self.root / ".dockerenv").unlink()
        lab.copy_programs(self.root / "shared")

    def save_images(self, *names: str) -> None:
        images = (f"sandboxctl-local/{name}" for name in names)
        self.lab.run("docker", "save", "--output", self.root / "shared/images.tar", *images)

    def run(self, job: str, boots: int = 1) -> str:
        """Boots the machine, runs a script as root until a command fails, and gives what it printed.

        With several boots, the script runs in each, on the same disk.
        """
        root, disk, output = self.root, self.lab.scratch / "disk", self.lab.scratch / "output"
        (root / "shared/job.sh").write_text(LOAD_LIBRARIES + job)
        (root / "etc/systemd/system/job.service").write_text(UNIT)
        self.lab.run("mkfs.ext4", "-q", "-d", root, disk, "8G")
        (kernel,), (initrd,) = root.glob("boot/vmlinuz-*"), root.glob("boot/initrd.img-*")
        printed = ""
        for _ in range(boots):
            self.lab.run(
                *("qemu-system-x86_64", "-accel", "tcg", "-smp", "2", "-m", "4G", "-nodefaults", "-display", "none"),
                *("-kernel", kernel, "-initrd", initrd, "-no-reboot"),
                *("-append", "root=/dev/vda rw console=ttyS0 panic=-1 systemd.wants=job.service"),
                *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
                *("-serial", f"file:{self.lab.scratch}/console", "-serial", f"file:{output}"),
                timeout=3000,
            )
            printed += output.read_text()
        shutil.rmtree(root)
        disk.unlink()
        return printed
