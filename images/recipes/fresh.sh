# shellcheck shell=bash disable=SC2034,SC2016,SC2154
# A user's fresh Debian, with sudo and no container engine. Its only source is a folder with what quickstart.sh
# installs, and a registry.

base=apt
# shellcheck source=images/recipes/apt.sh
. "${here:?}/recipes/apt.sh"

write_rootfs() {
  write_stock_script "${build_packages[*]} ${local_engine_packages[*]} bash-static busybox-static docker-registry skopeo"
  debian_rootfs --include=sudo,mount --customize-hook="chroot \"\$1\" bash -e <'${scratch:?}/stock'"
}
