#!/usr/bin/env bash
# Builds the benchmark and runs its parts, which docs/performance.md describes. Fails if a goal is missed.
# With neither ROUNDS nor IMAGE it also writes their tables and the chart into docs/.
#
# usage: bench/run.sh [PART [ROUNDS [IMAGE]]]
#   PART is commands (the default), local, local-load, checkpoints, workspace, compose, gateway, agent, serve,
#   eval, eval-load, kubernetes, load or soak
set -euo pipefail
# shellcheck source=scripts/checks/common.sh
. "$(dirname "$0")/../scripts/checks/common.sh"

part=${1:-commands}
install_packages "${build_packages[@]}" catch2 git mmdebstrap debian-archive-keyring python3-venv
require_engine
(($# > 2)) || images/build.sh python
cmake --preset test >/dev/null
cmake --build build --target sandboxctl_bench >&2
if [[ $part == commands ]] && ! cmp -s bench/peers.txt build/tools/peers/peers.txt; then
  say "installing bench/peers.txt into build/tools"
  /usr/bin/python3 -m venv --clear build/tools/peers
  build/tools/peers/bin/pip install --quiet --requirement bench/peers.txt
  cp bench/peers.txt build/tools/peers/
fi
if [[ $part == local* || $part == eval* || $part == checkpoints || $part == compose || $part == agent ||
  $part == serve ]]; then
  ((EUID == 0)) || fail "this part runs containers as root" "run it with sudo"
  install_packages "${local_engine_packages[@]}" procps
fi
if [[ $part == local ]]; then
  install_packages bubblewrap podman python3-dev
  share_objects_with_tests
  /usr/bin/python3 -m venv "$tools/bench-python"
  "$tools/bench-python/bin/pip" install --quiet --config-settings build-dir=build-wheel .
fi
if [[ $part == gateway || $part == agent ]]; then
  install_packages curl openssl procps libpcre2-8-0
  unpack_package nginx
fi
if [[ $part == agent ]]; then
  install_packages iproute2
  use_python_tools
  uv pip install --quiet --no-deps --python /usr/bin/python3 --target "$tools/claude" \
    "$(grep ^claude tests/labs/requirements.txt)"
  PATH=$tools/claude/claude_agent_sdk/_bundled:$PATH
  # With only loopback, the agent can reach no model but the stand-in.
  exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh build/sandboxctl_bench "$@"
fi
[[ $part != compose ]] || use_compose
if [[ $part == serve ]]; then
  /usr/bin/python3 -m venv "$tools/e2b"
  "$tools/e2b/bin/pip" install --quiet "$(grep ^e2b tests/python/frameworks.txt)"
fi
if [[ $part == eval ]]; then
  use_newer_python
  use_compose
  "$python" -m venv "$tools/harbor"
  "$tools/harbor/bin/pip" install --quiet "$(grep ^harbor tests/python/frameworks.txt)"
fi
if [[ $part == kubernetes ]]; then
  cluster=$PWD/build/bench-cluster
  trap 'scripts/cluster.sh down "$cluster"' EXIT
  scripts/cluster.sh up "$cluster" "${3:-sandboxctl-local/python}"
  export KUBECONFIG=$cluster/kubeconfig SANDBOXCTL_ENGINE=k8s://
fi
build/sandboxctl_bench "$part" "${@:2}"
