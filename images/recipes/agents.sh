# shellcheck shell=bash disable=SC2034,SC2016
# Python and git, with the wheels of the agents that are installed by uv, so that they install with no network.

config=('ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/srv/wheels UV_OFFLINE=1 UV_FIND_LINKS=/srv/wheels' 'CMD ["python3"]')

write_rootfs() {
  /usr/bin/python3 -m venv "${scratch:?}/venv"
  grep -ho '[a-z-]*==[0-9.]*$' "${here:?}"/agents/*.yaml |
    xargs -n 1 "$scratch/venv/bin/pip" wheel --quiet --wheel-dir "$scratch/wheels" >&2
  debian_rootfs --include=ca-certificates,git,python3-venv --customize-hook="cp -r '$scratch/wheels' \"\$1/srv/\""
}
