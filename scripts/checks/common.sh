# shellcheck shell=bash
# Sourced by each check, and by the benchmark. It moves to the project's root.
cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
# shellcheck source=scripts/lib/system.sh
. scripts/lib/system.sh

tools=$PWD/build/tools

use_python_tools() {
  if ! cmp -s scripts/checks/requirements.txt "$tools/python/requirements.txt"; then
    install_packages python3-venv
    say "installing $(paste -sd' ' scripts/checks/requirements.txt) into $tools"
    /usr/bin/python3 -m venv --clear "$tools/python"
    "$tools/python/bin/pip" install --quiet --requirement scripts/checks/requirements.txt
    cp scripts/checks/requirements.txt "$tools/python/"
  fi
  PATH=$tools/python/bin:$PATH
}

# usage: use_conda FOLDER PACKAGE...
use_conda() {
  [[ ! -d $tools/$1/bin ]] || return 0
  command -v micromamba >/dev/null || fail "micromamba is missing" "install it, so that it can fetch ${*:2}"
  say "installing ${*:2} into $tools"
  micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "${@:2}"
}

# Harbor needs a newer Python than Debian 12 has, and auditwheel a newer patchelf.
# shellcheck disable=SC2034 # `python` is for the caller
use_newer_python() {
  use_conda python3.12 python=3.12 pip patchelf
  python=$tools/python3.12/bin/python
  PATH=$PATH:$tools/python3.12/bin
}

# For Harbor's own Docker environment. This one still works with Docker 20.10, and builds without buildx.
use_compose() { use_conda compose docker-compose=2.29; }

# The compiler and flags of the test preset, so that ccache has the library already.
share_objects_with_tests() { export CXX=${CXX:-c++} CMAKE_ARGS=-DCMAKE_COMPILE_WARNING_AS_ERROR=ON; }
