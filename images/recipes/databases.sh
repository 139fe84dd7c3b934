# shellcheck shell=bash disable=SC2034,SC2016
# Debian's Postgres and Redis, and Python with their clients. A test derives stand-ins for Docker Hub's images.

config=('ENV PIP_BREAK_SYSTEM_PACKAGES=1' 'CMD ["python3"]')

write_rootfs() {
  debian_rootfs --include=postgresql,redis-server,python3-pip,python3-pg8000,python3-redis
}
