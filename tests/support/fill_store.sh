#!/usr/bin/env bash
# Has the local engine take the tests' images from Docker, so that no test sees it do so.
#
# usage: fill_store.sh SANDBOXCTL IMAGE...
set -euo pipefail

SANDBOXCTL_STATE_DIR=$(mktemp -d)
export SANDBOXCTL_STATE_DIR
trap 'rm -r "$SANDBOXCTL_STATE_DIR"' EXIT
"$1" image gc
for name in "${@:2}"; do
  "$1" run --image "sandboxctl-local/$name" --pull never --network none -c true
done
