#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them.
#
# usage: scripts/test.sh [--all | --labs]
#   --all  also runs tests/extended, lints, tests the Python package and the ways to install, and checks the HTTP
#          API of a server that is built with ASan and UBSan against its OpenAPI file
#   --labs runs only the slow suites, which --all leaves out: tests/labs, tests/cluster, those marked as labs, the
#          rest of the system tests on Docker, the slow ways to install, the fuzzers, and the tests under sanitizers
set -euo pipefail
# shellcheck source=scripts/checks/common.sh
. "$(dirname "$0")/checks/common.sh"

[[ $* == '' || $* == --all || $* == --labs ]] ||
  fail "unknown arguments: $*" "usage: scripts/test.sh [--all | --labs]"

# The tests act as several users and make mounts, so they run as root.
run_tests() { as_root ctest --preset "$1"; }

# An image is mostly downloads, so those are made while the compiler works.
build_with_images() {
  local status=0
  # sudo cannot ask for a password from the background.
  as_root true
  images/build.sh tiny busybox musl distroless debian bare devcontainer apt "$@" &
  say building
  { cmake --preset test >/dev/null && cmake --build --preset test; } || status=$?
  wait $!
  return $status
}

# usage: start_chore NAME LINE, and later finish_chore NAME
# The tests often wait for the engine, and a chore gets only the processor time that they leave. Linux shares
# that out between sessions first, so the chore's own session is ranked last too.
declare -A chores=()
start_chore() {
  setsid nice -n 19 bash -ec "{ echo 19 >/proc/self/autogroup; } 2>/dev/null || true; $2" >"build/$1.log" 2>&1 &
  chores[$1]=$!
}
finish_chore() {
  local pid=${chores[$1]}
  say "waiting for the $1"
  wait "$pid" || { unset "chores[$1]" && cat "build/$1.log" && return 1; }
  unset "chores[$1]"
}
trap 'for pid in "${chores[@]}"; do kill -- "-$pid" 2>/dev/null || true; done; wait' EXIT

install_packages "${build_packages[@]}" catch2 curl git strace util-linux mmdebstrap debian-archive-keyring \
  bash-static busybox-static docker-registry openssl socat openssh-client libwrap0 zsh fish tmux \
  "${local_engine_packages[@]}" iproute2
unpack_package openssh-server
require_engine
install_other_engines() {
  install_packages g++-aarch64-linux-gnu podman conmon uidmap
  # Docker's own packages bring a runc, and the distribution's would displace them.
  command -v runc >/dev/null || install_packages runc
  unpack_package qemu-user-static
}

if [[ $* == --labs ]]; then
  install_other_engines
  use_compose
  build_with_images databases dnf old-glibc clean node
  run_tests labs
  scripts/checks/python.sh --labs
  scripts/checks/packages.sh --slow
  scripts/cluster.sh install
  run_tests cluster
  scripts/checks/labs.sh
  scripts/checks/fuzz.sh
  for preset in sanitize threads; do
    cmake --preset $preset >/dev/null
    cmake --build --preset $preset
    run_tests $preset
  done
  exit
fi
if [[ $* != --all ]]; then
  build_with_images
  run_tests test
  exit
fi

# All that the chores need is installed here, since two installs cannot run at once.
install_packages shellcheck python3-dev buildah zstd man-db
(use_python_tools)
use_conda actionlint actionlint
use_conda buildx docker-buildx=0.17
use_compose
install_other_engines
build_with_images
start_chore build 'cmake --preset sanitize; cmake --build --preset sanitize-server'
start_chore linters scripts/checks/lint.sh
run_tests all
scripts/checks/python.sh
scripts/checks/packages.sh
finish_chore build
scripts/checks/openapi.sh
finish_chore linters
