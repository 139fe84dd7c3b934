# shellcheck shell=bash disable=SC2034,SC2016
# Stands in for E2B's templates. It has a Jupyter kernel already, so that no test installs one.

config=('ENV LANG=C.UTF-8 PIP_NO_INDEX=1' 'CMD ["python3"]')

write_rootfs() {
  debian_rootfs --include=curl,git,procps,python-is-python3,python3-ipykernel,python3-numpy,python3-pil,python3-pip,sudo \
    --customize-hook='rm -f "$1"/usr/lib/python3*/EXTERNALLY-MANAGED'
}
