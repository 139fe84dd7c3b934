# shellcheck shell=bash
# Root sources this in a container, so that an engine can run there.

mount --bind /proc/sys/net /proc/sys/net
for target in /proc/sys/net $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
  mount -o remount,bind,rw "$target"
done
# The kernel lets a user namespace mount these two only where one that hides nothing is mounted already.
install -d -m 700 /run/whole
mount --mkdir -t proc proc /run/whole/proc
mount --mkdir -t sysfs -o ro sysfs /run/whole/sys
