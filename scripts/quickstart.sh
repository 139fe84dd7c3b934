#!/usr/bin/env bash
# Installs what is missing, builds build/sandboxctl, and shows a sandbox at work.
# It uses Docker if that is installed, and otherwise the local engine.
#
# usage: scripts/quickstart.sh [IMAGE]
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib/system.sh
. scripts/lib/system.sh

image=${1:-sandboxctl-local/tiny}
install_packages "${build_packages[@]}"
(($# > 0)) || install_packages bash-static busybox-static
if [[ -z ${SANDBOXCTL_ENGINE:-} ]] && ! has_docker; then
  export SANDBOXCTL_ENGINE=local
  ! command -v podman >/dev/null || say "the demo uses the local engine, though sandboxctl will otherwise choose your Podman"
fi
if [[ ${SANDBOXCTL_ENGINE:-} == local* ]]; then install_packages "${local_engine_packages[@]}"; else require_engine; fi

say "building build/sandboxctl"
cmake --preset release >/dev/null
cmake --build --preset release

if [[ ${SANDBOXCTL_ENGINE:-} == local* ]]; then
  if ((EUID != 0)) && grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
    say "letting build/sandboxctl use user namespaces until the next boot; the .deb does so for good"
    printf 'abi <abi/4.0>,\nprofile sandboxctl-build "%s/build/sandboxctl{,-service}" flags=(unconfined) { userns, }\n' "$PWD" |
      as_root apparmor_parser --replace
  fi
  (($# > 0)) || images/build.sh --print tiny | build/sandboxctl image import - "$image"
elif (($# == 0)); then
  images/build.sh tiny
fi

# Prints a command, runs it, and shows its status unless that is zero.
show() {
  local word line=''
  for word in "$@"; do
    [[ $word != *' '* ]] || word="'$word'"
    line+=" $word"
  done
  printf '\n$ sandboxctl%s\n' "$line"
  build/sandboxctl "$@" || {
    local status=$?
    echo "[exit status $status]"
    ((status != 125)) || exit 1
  }
}

name=quickstart-$$
trap 'build/sandboxctl stop "$name" 2>/dev/null || true' EXIT
show start --image "$image" --name "$name" --network none
show shell "$name" -c 'cd /tmp; greeting=hello; id'
show shell "$name" -c 'echo early; while :; do :; done' --timeout 1s
show shell "$name" -c 'exit 3'
# shellcheck disable=SC2016
show shell "$name" -c 'echo $greeting from $PWD' --json
show stop "$name"
echo
say "done; see what else it does with: build/sandboxctl --help"
