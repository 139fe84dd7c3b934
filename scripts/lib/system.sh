# shellcheck shell=bash
# What the scripts need of the host: messages, packages and a running engine.

say() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# shellcheck disable=SC2034
build_packages=(
  g++ cmake ninja-build ccache pkg-config
  libcurl4-openssl-dev libarchive-dev libgit2-dev libyaml-dev nlohmann-json3-dev libcli11-dev libboost-dev
  libssl-dev libnghttp2-dev zlib1g-dev libsqlite3-dev libspdlog-dev libtomlplusplus-dev node-xterm
)

# shellcheck disable=SC2034
local_engine_packages=(crun passt uidmap ca-certificates)

install_packages() {
  command -v apt-get >/dev/null ||
    fail "this script installs with apt-get, which is not here" "install the equivalents of: $*"
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  # A broken third-party source fails the update but leaves the distribution's lists usable.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# For a package that would change the machine if it were installed: QEMU registers handlers with the kernel,
# and a server starts to listen.
unpack_package() (
  [[ ! -d build/tools/$1/usr ]] || return 0
  say "unpacking $1 into build/tools"
  mkdir -p "build/tools/$1"
  cd "build/tools/$1" || exit
  apt-get download -qq "$1" || { as_root apt-get update -qq && apt-get download -qq "$1"; }
  dpkg-deb --extract "$1"_*.deb .
)

has_docker() { command -v docker >/dev/null || command -v dockerd >/dev/null || [[ -n ${DOCKER_HOST:-} || -S /var/run/docker.sock ]]; }

# Installs Docker if there is none. An engine that is already installed is never started or changed.
require_engine() {
  has_docker || install_packages docker.io
  # Debian 13 ships the client apart from the engine; earlier releases ship them together.
  command -v docker >/dev/null || install_packages docker-cli || install_packages docker.io
  local complaint
  complaint=$(docker version 2>&1 >/dev/null) ||
    fail "Docker does not answer: $complaint" \
      "start it (sudo service docker start), or join its group (sudo usermod -aG docker \$USER) and log in again"
}
