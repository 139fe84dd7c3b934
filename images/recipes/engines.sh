# shellcheck shell=bash disable=SC2034
# Debian 13's Docker and Podman, which run inside a container, with what the tests need beside them.

config=('CMD ["bash"]')

write_rootfs() {
  as_root mmdebstrap --quiet --variant=minbase --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt=force-unsafe-io \
    --include=docker.io,docker-cli,docker-buildx,rootlesskit,uidmap,podman,crun,runsc,iproute2 \
    --include=git,curl,strace,bash-static,busybox-static,libarchive13t64,libyaml-0-2 \
    trixie - http://deb.debian.org/debian
}
