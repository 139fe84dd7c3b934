#!/usr/bin/env bash
# Runs clang-format, ruff, shellcheck, actionlint and clang-tidy over all the code, tests included.
# It also checks the direction of the layers.
set -euo pipefail
# shellcheck source=scripts/checks/common.sh
. "$(dirname "$0")/common.sh"

files() { git ls-files -z --cached --others --exclude-standard "$@"; }

install_packages git shellcheck python3-dev
use_python_tools
use_conda actionlint actionlint
PATH=$PATH:$tools/actionlint/bin

say "clang-format, ruff, shellcheck and actionlint"
files '*.cpp' '*.h' | xargs -0 clang-format --dry-run --Werror
ruff check --quiet
ruff format --quiet --diff
files '*.sh' '*.bash' .ci/run cmake/deb/postinst cmake/deb/prerm | xargs -0 shellcheck --external-sources
actionlint

say "the layers"
scripts/checks/layers.py

say "clang-tidy"
cmake --preset lint -DPython_EXECUTABLE="$tools/python/bin/python" >/dev/null
# It reads the files joined as they are built, since most of its time goes on the headers of libraries.
cp tests/.clang-tidy build/lint/tests/
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/lint/compile_commands.json | grep -v -e /nanobind/ -e /embedded_ | sort -u |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build/lint --quiet --extra-arg=-Wno-unknown-warning-option
