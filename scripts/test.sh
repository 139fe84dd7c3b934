#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them.
#
# usage: scripts/test.sh [--all]
#   --all  also runs tests/extended, lints, tests the Python package and each way to install, checks the HTTP
#          API against its OpenAPI file, fuzzes, and tests under ASan, UBSan and ThreadSanitizer
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib/system.sh
. scripts/lib/system.sh

[[ $* == '' || $* == --all ]] || fail "unknown arguments: $*" "usage: scripts/test.sh [--all]"

build() {
  say "building with the preset '$1'"
  cmake --preset "$1" >/dev/null && cmake --build --preset "$1"
}

# The tests act as several users and make mounts, so they run as root.
run_tests() { as_root ctest --preset "$1"; }

# An image is mostly downloads, so those are made while the compiler works.
build_with_images() {
  local status=0
  # sudo cannot ask for a password from the background.
  as_root true
  images/build.sh tiny busybox musl distroless debian bare devcontainer apt "$@" &
  build test || status=$?
  wait $!
  return $status
}

# For a package that would change the machine if it were installed: QEMU registers handlers with the kernel,
# and sshd starts to listen.
unpack_package() (
  [[ ! -d build/tools/$1/usr ]] || return 0
  say "unpacking $1 into build/tools"
  mkdir -p "build/tools/$1"
  cd "build/tools/$1"
  apt-get download -qq "$1" || { as_root apt-get update -qq && apt-get download -qq "$1"; }
  dpkg-deb --extract "$1"_*.deb .
)

install_packages "${build_packages[@]}" catch2 curl git strace util-linux mmdebstrap debian-archive-keyring \
  bash-static busybox-static docker-registry openssl socat openssh-client libwrap0 zsh fish
unpack_package openssh-server
require_engine
if [[ $* != --all ]]; then
  build_with_images
  run_tests test
  exit
fi

install_packages g++-aarch64-linux-gnu podman conmon uidmap
# Docker's own packages bring a runc, and the distribution's would displace them.
command -v runc >/dev/null || install_packages runc
unpack_package qemu-user-static
build_with_images dnf old-glibc clean
run_tests all
scripts/checks/lint.sh
scripts/checks/python.sh
scripts/checks/packages.sh
scripts/checks/openapi.sh
scripts/checks/fuzz.sh
build sanitize
run_tests sanitize
build threads
run_tests threads
