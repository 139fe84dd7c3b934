# shellcheck shell=bash disable=SC2034,SC2016
# Stands in for Docker Hub's python, where pip installs for the whole system. The benchmark's peers need that.
# It trusts the host's authorities and has the host's pip.conf, so that pip reaches the index that the host's does.

config=('ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt' 'CMD ["python3"]')

write_rootfs() {
  debian_rootfs --include=ca-certificates,git,python-is-python3,python3-pip,python3-venv \
    --customize-hook='rm -f "$1"/usr/lib/python3*/EXTERNALLY-MANAGED' \
    --customize-hook='cp /etc/ssl/certs/ca-certificates.crt "$1/etc/ssl/certs/"' \
    --customize-hook='[ ! -f /etc/pip.conf ] || cp /etc/pip.conf "$1/etc/"'
}
