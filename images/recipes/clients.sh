# shellcheck shell=bash disable=SC2034,SC2016
# Clients that ignore proxy variables, bring their own trust store or speak no HTTP, and servers for them.

config=('CMD ["bash"]')

write_rootfs() {
  local packages=ca-certificates,curl,git,maven,nodejs,openssh-client,openssh-server,postgresql,redis-server,wget
  # The scripts of Java and Postgres link their manual pages into these folders.
  debian_rootfs --include=$packages,python3-aiohttp,python3-grpcio,python3-websockets \
    --essential-hook='mkdir -p "$1/usr/share/man/man1" "$1/usr/share/man/man7"'
}
