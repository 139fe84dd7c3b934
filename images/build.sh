#!/usr/bin/env bash
# Builds local images from recipes/ without a registry, as sandboxctl-local/NAME.
# An image is built again only when its recipe changes.
#
# usage: images/build.sh NAME... | --print NAME
#   --print  prints the image's files as a tar archive, and needs no Docker
#
# A recipe defines `write_rootfs`, which prints a tar archive, and `config`, a list of Dockerfile
# instructions. It may name another recipe in `base`.
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/lib/system.sh
. "$here/../scripts/lib/system.sh"

# Prints a minimal Debian system. A Debian host's own release is used and the newest otherwise, so
# that a program linked on the host, such as the sanitized server, finds a libc at least as new.
debian_rootfs() {
  local suite=stable
  if grep -qx ID=debian /etc/os-release; then
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  fi
  as_root mmdebstrap --quiet --variant=minbase \
    --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io \
    "$@" "$suite" - http://deb.debian.org/debian
}

# Fills a folder with the host's static BusyBox, /tmp and the root account.
lay_out_busybox() {
  local applet
  install -d "$1"/{,bin,etc,root}
  install -d -m 1777 "$1/tmp"
  install /bin/busybox "$1/bin/busybox"
  for applet in $(/bin/busybox --list); do
    [[ -e $1/bin/$applet ]] || ln -s busybox "$1/bin/$applet"
  done
  echo 'root:x:0:0:root:/root:/bin/sh' >"$1/etc/passwd"
  echo 'root:x:0:' >"$1/etc/group"
}

pack() { tar -C "$1" --owner=0 --group=0 -c .; }

build() (
  name=$1 base='' config=()
  recipe=$here/recipes/$name.sh
  [[ -f $recipe ]] || fail "there is no recipe named '$name'" "pick one from $here/recipes"
  # shellcheck source=/dev/null
  . "$recipe"
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  if $only_prints; then write_rootfs; return; fi
  [[ -z $base ]] || "$here/build.sh" "$base"

  tag=sandboxctl-local/$name
  digest=$(cat "$here/build.sh" "$recipe" ${base:+"$here/recipes/$base.sh"} | sha256sum | cut -c1-16)
  built=$(docker image inspect --format '{{index .Config.Labels "recipe"}}' "$tag" 2>/dev/null) || true
  [[ $built != "$digest" ]] || return 0

  say "building the image $tag"
  write_rootfs >"$scratch/rootfs.tar"
  changes=()
  for instruction in "${config[@]}" "LABEL recipe=$digest"; do changes+=(--change "$instruction"); done
  docker import "${changes[@]}" "$scratch/rootfs.tar" "$tag" >/dev/null
)

only_prints=false
if [[ ${1:-} == --print ]]; then only_prints=true && shift; fi
(($# > 0)) || fail "no image was named" "try: images/build.sh tiny debian devcontainer bare"
for name in "$@"; do build "$name"; done
