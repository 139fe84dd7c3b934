#!/usr/bin/env bash
# Runs tests/labs against build/sandboxctl. Its arguments go to pytest.
set -euo pipefail
# shellcheck source=scripts/checks/common.sh
. "$(dirname "$0")/common.sh"

first_release=391a41e

# What that program stored must still open, so the tests need it.
build_first_release() {
  local folder=$tools/released-$first_release
  [[ ! -x $folder/sandboxctl ]] || return 0
  git cat-file -e "$first_release^{commit}" ||
    fail "this clone lacks commit $first_release" "fetch its history: git fetch --unshallow"
  say "building commit $first_release into $folder"
  mkdir -p "$folder/source"
  git archive "$first_release" | tar -x -C "$folder/source"
  (cd "$folder/source" && cmake --preset release -DSANDBOXCTL_BOTH_SERVERS=OFF >/dev/null)
  cmake --build "$folder/source/build" --target sandboxctl_cli
  mv "$folder/source/build/sandboxctl" "$folder/sandboxctl"
  rm -r "$folder/source"
}

install_packages git iproute2 strace e2fsprogs qemu-system-x86 openssl tmux chromium
images/build.sh agents clients engines fresh interpreter machine
use_python_tools
use_conda grpcurl grpcurl
build_first_release
say "downloading the agents' wheels into $tools"
sed -n '/^  package: /{N;s/.*: \(.*\)\n  version: /\1==/p}' images/agents/*.yaml |
  xargs pip download --quiet --no-deps --dest "$tools/agent-wheels"
say "installing tests/labs/requirements.txt into $tools"
uv venv --quiet --allow-existing --python /usr/bin/python3 "$tools/labs"
uv pip install --quiet --python "$tools/labs" --requirement tests/labs/requirements.txt
for set in newest pinned; do
  uv venv --quiet --allow-existing --python /usr/bin/python3 "$tools/labs-e2b-$set"
  uv pip install --quiet --python "$tools/labs-e2b-$set" --requirement "tests/labs/e2b/$set.txt"
done

# With only loopback, the agent can reach no model but the stand-in.
as_root unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
  env PYTHONPYCACHEPREFIX="$tools/pycache" "$tools/labs/bin/pytest" --quiet -p no:cacheprovider \
  --config-file tests/labs/pytest.ini tests/labs "$@"
