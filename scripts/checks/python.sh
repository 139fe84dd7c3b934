#!/usr/bin/env bash
# Builds the wheel, and checks it: its types, tests/python with the real frameworks, and the manual's site.
# It leaves the wheel in dist/.
#
# usage: scripts/checks/python.sh [--install | --labs]
#   --install  only builds the wheel and installs the frameworks, which the tests on Kubernetes need
#   --labs     also runs the tests that are marked as labs, and no others
set -euo pipefail
# shellcheck source=scripts/checks/common.sh
. "$(dirname "$0")/common.sh"

install_packages iproute2 openssl "${local_engine_packages[@]}" podman buildah docker-registry zstd
use_python_tools
use_newer_python
share_objects_with_tests
say "building the wheel"
rm -f dist/*.whl
scripts/package.sh wheel "$python"

# Microbots pins a pydantic that the others cannot use, and E2B's SDK is tested in two releases.
for set in frameworks microbots pinned-e2b; do
  say "installing tests/python/$set.txt into $tools"
  uv venv --quiet --allow-existing --python "$python" "$tools/$set"
  uv pip install --quiet --python "$tools/$set" --reinstall-package sandboxctl \
    --requirement "tests/python/$set.txt" dist/*.whl
done
"$python" -m pip download --quiet --no-deps --no-binary swe-rex --dest "$tools/frameworks" \
  "$(grep swe-rex tests/python/frameworks.txt)"

# These run inside a sandbox, whose Python is the host's own.
use_conda clients gh glab git-lfs 'nodejs>=24.5'
uv pip install --quiet --python /usr/bin/python3 --target "$tools/python-clients" --requirement tests/python/clients.txt
unpack_package gh
use_compose
[[ $* != --install ]] || exit 0

# With only loopback, no framework can report home or fetch a price list.
run_pytest() {
  as_root unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
    env PATH="$tools/$1/bin:$PATH" PYTHONPYCACHEPREFIX="$tools/pycache" pytest --quiet -p no:cacheprovider "${@:2}"
}
if [[ $* == --labs ]]; then
  run_pytest frameworks --numprocesses 2 -m lab --ignore tests/python/test_microbots.py
  exit
fi

say "mypy and MkDocs"
"$tools/frameworks/bin/mypy"
PATH=$tools/frameworks/bin:$PATH mkdocs build --strict

run_pytest frameworks -m 'not lab' --numprocesses 3 --dist loadfile --ignore tests/python/test_microbots.py
run_pytest microbots tests/python/test_microbots.py
run_pytest pinned-e2b tests/python/test_serve_sdk.py
