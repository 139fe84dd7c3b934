# shellcheck shell=bash disable=SC2034
# This is the disk of a virtual machine: Debian 13 with systemd, AppArmor, Docker, what the local engine needs, and
# its own kernel.

config=('CMD ["bash"]')

write_rootfs() {
  as_root mmdebstrap --quiet --variant=minbase --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt=force-unsafe-io \
    --include=systemd-sysv,udev,dbus,apparmor,kmod,linux-image-cloud-amd64,docker.io,docker-cli,iproute2 \
    --include=crun,passt,uidmap,dbus-user-session,libpam-systemd \
    --include=git,curl,bash-static,busybox-static,libarchive13t64,libyaml-0-2 \
    trixie - http://deb.debian.org/debian
}
