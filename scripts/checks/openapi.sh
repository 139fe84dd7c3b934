#!/usr/bin/env bash
# Runs schemathesis against a real sandbox, to check that the server does what docs/openapi.yaml says.
# The server is built with ASan and UBSan, so that an input which it mishandles ends it.
set -euo pipefail
# shellcheck source=scripts/checks/common.sh
. "$(dirname "$0")/common.sh"

use_python_tools
cmake --preset sanitize >/dev/null
cmake --build --preset sanitize-server >/dev/null
say "checking the HTTP API against docs/openapi.yaml"
sandboxctl=$PWD/build/sandboxctl
# The commands that it makes up run in an image with no network clients.
box=$("$sandboxctl" start --image sandboxctl-local/bare --pull never --route tcp --memory 512m)
trap '"$sandboxctl" stop "$box"' EXIT
docker stop "sandboxctl-$box" >/dev/null
docker cp build/sanitize/shell_server/shell_server "sandboxctl-$box:/opt/sandboxctl/server" >/dev/null
"$sandboxctl" resume "$box"
"$sandboxctl" exec "$box" -- bash -c 'ASAN_OPTIONS=help=1 /opt/sandboxctl/server landlock' 2>&1 | grep -c AddressSanitizer >/dev/null
field() { "$sandboxctl" inspect "$box" --json | python3 -c "import json, sys; print(json.load(sys.stdin)['$1'])"; }

cd build
no_proxy='*' schemathesis --config-file ../scripts/checks/schemathesis.toml run ../docs/openapi.yaml \
  --url "$(field endpoint)" --header "Authorization: Bearer $(field token)"
