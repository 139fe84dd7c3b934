#!/usr/bin/env bash
# Builds packages into dist/. They run on systems whose glibc is as new as this one's.
#
# usage: scripts/package.sh deb | wheel [PYTHON]
#   wheel  needs patchelf 0.14.5 or later, and a Python with its headers
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib/system.sh
. scripts/lib/system.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p dist

case ${1:-} in
  deb)
    install_packages "${build_packages[@]}" dpkg-dev file
    cmake --preset release >/dev/null
    cmake --build --preset release
    cpack --config build/CPackConfig.cmake -B "$scratch"
    mv "$scratch"/*.deb dist/
    ;;
  wheel)
    install_packages "${build_packages[@]}" python3-dev python3-venv
    command -v patchelf >/dev/null || install_packages patchelf
    "${2:-python3}" -m venv "$scratch/python"
    "$scratch/python/bin/pip" install --quiet auditwheel==6.8.2
    "$scratch/python/bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch" --config-settings build-dir=build-wheel .
    "$scratch/python/bin/auditwheel" repair --wheel-dir dist "$scratch"/*.whl
    ;;
  *) fail "unknown arguments: $*" "usage: scripts/package.sh deb | wheel [PYTHON]" ;;
esac
