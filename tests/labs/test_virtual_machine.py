"""Docker and the local engine on a whole machine."""

import shutil

from lab import BUILD, Lab
from virtual_machine import VirtualMachine

# An emulated processor is slow, so these are short sets.
SHORT_SET = ["[#conformance_test]~*every shell case*", "each mode works*", "a fork bomb that hits the process limit*"]
ON_DOCKER = [*SHORT_SET, "the limits reach the engine", "by default a sandbox reaches neither*"]
# The one that is left out has Docker make its image.
ISOLATION = "[#isolation_test]~[docker]~[root]~*planted on PATH"
ON_LOCAL = [*SHORT_SET, "*every shell case*", ISOLATION, "*prohibits each private range*"]
RUN_TESTS = "/shared/sandboxctl_tests --use-colour no --filenames-as-tags"
TRY_LIMITS = """
sandboxctl start --name box --image sandboxctl-local/debian --pull never --memory 64MiB --cpus 0.5 --pids 100
sandboxctl shell box -c 'cd /sys/fs/cgroup; echo inside: $(cat {memory,cpu,pids}.max /proc/self/attr/current)'
sandboxctl shell box --json -c 'tail /dev/zero' || true
sandboxctl stop box
"""
DOCKER_JOB = f"""
PATH=/shared:$PATH
systemctl start docker
docker load --quiet --input /shared/images.tar
docker info --format 'cgroups: {{{{.CgroupVersion}}}} {{{{.CgroupDriver}}}}'
{TRY_LIMITS}
{RUN_TESTS} '{",".join(ON_DOCKER)}'
"""
EACH_USERS_JOB = f"""
export SANDBOXCTL_ENGINE=local://$1
for SANDBOXCTL_RUNTIME in crun runc; do
  export SANDBOXCTL_RUNTIME
  {TRY_LIMITS}
  sandboxctl run --image sandboxctl-local/tiny --allow-host 10.9.0.1:80 -c 'wget -qO- http://10.9.0.1/page'
done
{RUN_TESTS} '{",".join(SHORT_SET)}'
SANDBOXCTL_RUNTIME=crun {RUN_TESTS} '{",".join(ON_LOCAL)}'
"""
# This runs on the host, where an import is much quicker.
FILL_STORES = """
"$0/shared/sandboxctl" image import --engine "local://$0/var/lib/sandboxctl" - <"$0/shared/images.tar"
chroot "$0" useradd --uid 4242 --create-home guest
for path in etc/passwd etc/subuid etc/subgid home; do mount --bind "$0/$path" "/$path"; done
mount --bind "$0/shared" /mnt
setpriv --reuid 4242 --regid 4242 --clear-groups env -i -C / HOME=/home/guest \\
  /mnt/sandboxctl image import --engine local - <"$0/shared/images.tar"
"""
LOCAL_JOB = """
systemctl stop docker.socket docker containerd
cp /shared/sandboxctl /shared/sandboxctl-service /usr/bin
sh /usr/share/sandboxctl/postinst configure
aa-exec -p sandboxctl cat /proc/self/attr/current
ip address add 10.9.0.1 dev lo
echo through pasta | tr ' ' - >/srv/page
busybox httpd -h /srv
systemctl start "user@$(id -u guest)"
runuser -u guest -- env -C /tmp HOME=/home/guest bash /shared/user.sh /home/guest/.local/share/sandboxctl 2>&1 | cat &
bash /shared/user.sh /var/lib/sandboxctl >/tmp/of-root 2>&1 || true
wait
cat /tmp/of-root
chrt --fifo 1 sandboxctl run --engine local --image sandboxctl-local/debian --network none -c 'chrt --pid $$'
echo "cgroups left: $(find /sys/fs/cgroup -name 'sandboxctl-*' | wc -l)"
echo "pastas left: $(grep -l '^pas[st][ta]' /proc/*/comm | wc -l)"
sh /usr/share/sandboxctl/prerm remove
echo "profiles left: $(grep -c sandboxctl /sys/kernel/security/apparmor/profiles)"
"""
# The machine powers off by force after each boot, so no container is asked to stop.
BEFORE_REBOOT = """
mkdir -p ~/$1/cow ~/$1/copy
sandboxctl start --name $1 --image sandboxctl-local/tiny --pull never --env FROM_SPEC=spec --ttl 1h \\
  --mount ~/$1/cow --mount ~/$1/copy:/copy:copy
sandboxctl shell $1 -c 'echo one | tee /tmp/file /copy/file >file; A=1; cd /tmp'
sandboxctl checkpoint $1 first
sandboxctl rollback $1
sandboxctl exec $1 --user root -- sh -c 'echo package >/bin/installed'
sandboxctl shell $1 -c 'echo two | tee -a file /copy/file /workspace/file; A=2'
until sandboxctl exec $1 --user root -- grep -rq 'A="2"' /opt/sandboxctl/private/settings; do :; done
"""
AFTER_REBOOT = """
probe='echo $A $FROM_SPEC $PWD $(cat file /copy/file /workspace/file /bin/installed 2>/dev/null)'
sandboxctl resume $1
echo "$1 resumed: $(sandboxctl shell $1 -c "$probe")"
sandboxctl apply $1
echo "$1 applied:" $(cat ~/$1/*/file)
sandboxctl rollback $1 first
echo "$1 rolled back: $(sandboxctl shell $1 -c "$probe")"
sandboxctl stop --force $1
"""
REBOOT_JOB = """
systemctl start docker "user@$(id -u guest)"
if [ -e /usr/bin/sandboxctl ]; then
  script=/shared/after.sh
else
  script=/shared/before.sh
  cp /shared/sandboxctl /shared/sandboxctl-service /usr/bin
  sh /usr/share/sandboxctl/postinst configure
  docker load --quiet --input /shared/images.tar
fi
bash -e $script on-docker 2>&1
SANDBOXCTL_ENGINE=local bash -e $script as-root 2>&1
runuser -u guest -- env -C /tmp HOME=/home/guest SANDBOXCTL_ENGINE=local bash -e $script rootless 2>&1 | cat
"""


def test_resume_after_a_reboot_loses_nothing_on_docker_and_the_local_engine(lab: Lab) -> None:
    machine = VirtualMachine(lab)
    machine.save_images("tiny")
    lab.run("unshare", "--mount", "bash", "-ec", FILL_STORES, machine.root)
    (machine.root / "shared/before.sh").write_text(BEFORE_REBOOT)
    (machine.root / "shared/after.sh").write_text(AFTER_REBOOT)
    shutil.copytree(BUILD.parent / "cmake/deb", machine.root / "usr/share/sandboxctl")
    printed = machine.run(REBOOT_JOB, boots=2)
    for name in ("on-docker", "as-root", "rootless"):
        assert f"{name} resumed: 2 spec /tmp one two one two one two package" in printed, printed
        assert f"{name} applied: one two one two" in printed, printed
        assert f"{name} rolled back: 1 spec /tmp one one one\n" in printed, printed


def test_docker_enforces_the_limits_and_passes_a_short_set(lab: Lab) -> None:
    machine = VirtualMachine(lab)
    machine.save_images("bare", "busybox", "debian", "devcontainer", "distroless", "tiny")
    printed = machine.run(DOCKER_JOB)
    assert "All tests passed" in printed, printed
    assert "cgroups: 2 systemd" in printed
    assert "inside: 67108864 50000 100000 100 docker-default (enforce)" in printed
    assert '"out_of_memory":true' in printed


def test_the_local_engine_does_so_as_root_and_rootless_with_crun_and_runc(lab: Lab) -> None:
    machine = VirtualMachine(lab)
    machine.save_images("bare", "busybox", "debian", "devcontainer", "distroless", "tiny")
    lab.run("unshare", "--mount", "bash", "-ec", FILL_STORES, machine.root)
    (machine.root / "shared/user.sh").write_text(EACH_USERS_JOB)
    shutil.copytree(BUILD.parent / "cmake/deb", machine.root / "usr/share/sandboxctl")
    printed = machine.run(LOCAL_JOB)
    assert printed.count("All tests passed") == 4, printed
    assert printed.count("inside: 67108864 50000 100000 100 ") == 4
    assert printed.count('"out_of_memory":true') == printed.count("through-pasta") == 4
    assert "scheduling policy: SCHED_OTHER" in printed
    for line in ("sandboxctl (unconfined)", "cgroups left: 0", "pastas left: 0", "profiles left: 0"):
        assert line in printed
