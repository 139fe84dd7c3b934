#!/usr/bin/env bash
# Tries each way to install, outside the checkout. It needs the wheel that python.sh leaves.
#
# usage: scripts/checks/packages.sh [--slow]
#   --slow  also tries `pip install git+URL`, which compiles for minutes, and the wheel and .deb in a clean container
# shellcheck disable=SC2016
set -euo pipefail
# shellcheck source=scripts/checks/common.sh
. "$(dirname "$0")/common.sh"

image=sandboxctl-local/debian
checkout=$PWD
scratch=$(mktemp -d)
containers=()
trap 'docker rm --force "${containers[@]}" >/dev/null 2>&1 || true; as_root rm -rf "$scratch"' EXIT
export SANDBOXCTL_STATE_DIR=$scratch/state

install_packages man-db python3-dev python3-venv
share_objects_with_tests

readme_example() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" README.md | sed "s|ubuntu:24.04|$image|"; }
mkdir "$scratch/user"
readme_example python >"$scratch/user/example.py"
cat >"$scratch/user/job.sh" <<SCRIPT
mkdir job && cd job && echo old >file
name=\$(sandboxctl start --quiet --image $image --network none --mount . --ttl 5m)
sandboxctl shell "\$name" -c 'id -un >file'
sandboxctl diff "\$name" | grep -x +agent
sandboxctl apply "\$name" && sandboxctl stop "\$name"
grep -x agent file
sandboxctl run --quiet --image $image --provider none -c 'grep -q CERTIFICATE "\$SSL_CERT_FILE"'
SCRIPT

try_in_venv() (
  say "pip install $2"
  venv=$(mktemp -d -p "$scratch")
  "$1" -m venv "$venv"
  "$venv/bin/pip" install --quiet "${@:2}"
  mkdir "$venv/work" && cd "$venv/work"
  "$venv/bin/python" "$scratch/user/example.py" | grep -x +hello
  grep -x hello notes.txt
  PATH=$venv/bin:$PATH sh -e "$scratch/user/job.sh"
)

use_newer_python
rm -f dist/*.deb
scripts/package.sh deb >/dev/null
[[ $(dpkg-deb --contents dist/sandboxctl_*.deb) == */usr/share/sandboxctl/apparmor-profile* ]]
try_in_venv "$python" "$checkout"/dist/*.whl

say "cmake --install, find_package and pkg-config"
cmake --install build --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$scratch/prefix"
cp -r examples/harness "$scratch/harness"
cmake -S "$scratch/harness" -B "$scratch/harness/build" -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" >/dev/null
cmake --build "$scratch/harness/build" >/dev/null
read -ra flags < <(PKG_CONFIG_PATH=$(echo "$scratch"/prefix/lib*/pkgconfig) pkg-config --cflags --libs sandboxctl)
g++ -std=c++20 -o "$scratch/harness/plain" "$scratch/harness/harness.cpp" "${flags[@]}"
for program in build/harness plain; do "$scratch/harness/$program" sandboxctl-local/devcontainer | grep -x 'it works'; done

say "scripts/quickstart.sh"
scripts/quickstart.sh >"$scratch/quickstart" 2>&1 || { cat "$scratch/quickstart" && exit 1; }
grep -q 'hello from /tmp' "$scratch/quickstart"

say "the manual page and the completions"
[[ -z $(man --warnings -l "$scratch/prefix/share/man/man1/sandboxctl.1" 2>&1 >"$scratch/manual") ]]
grep -q -- '--idle-timeout DURATION' "$scratch/manual"
zsh -fc 'fpath+=($1); autoload compinit; compinit -uD; [[ $_comps[sandboxctl] == _sandboxctl ]]' zsh \
  "$scratch/prefix/share/zsh/vendor-completions"

[[ $* == --slow ]] || exit 0

# A repository of the files as they are now, committed or not.
git init --quiet "$scratch/repository"
git ls-files -z --cached --others --exclude-standard | tar --null -cT - | tar -xC "$scratch/repository"
git -C "$scratch/repository" add --all
git -C "$scratch/repository" -c user.name=test -c user.email=test@example.invalid commit --quiet --message copy
try_in_venv /usr/bin/python3 "git+file://$scratch/repository" --config-settings build-dir=build-wheel

# usage: try_in_container SCRIPT PATH...
try_in_container() {
  local socket id path
  socket=$(docker context inspect --format '{{.Endpoints.docker.Host}}')
  id=$(docker create --network none --volume "${socket#unix://}:/var/run/docker.sock" --workdir /user \
    sandboxctl-local/clean sh -ec "if command -v g++ || command -v make || ldconfig -p | grep -E 'libcurl|libgit2|libarchive'
      then exit 1; fi; $1")
  containers+=("$id")
  for path in "$scratch/user" "${@:2}"; do docker cp "$path" "$id:/" >/dev/null; done
  docker start --attach "$id"
}

say "the wheel in a clean container"
try_in_container 'PATH=/python3.12/bin:$PATH; python -m venv /venv; . /venv/bin/activate; pip install -q --no-index /*.whl
  sh -e job.sh; python example.py; grep -x hello notes.txt' "$tools/python3.12" dist/*.whl

say "the .deb in a clean container"
try_in_container 'apt-get update -qq; apt-get install -qq --no-install-recommends /*.deb >/dev/null 2>&1
  sh -e job.sh' dist/sandboxctl_*.deb
