# shellcheck shell=bash disable=SC2034,SC2016
# The least system of the host's own release, for trying packages that were built here. Its only source is a
# folder with the libraries that the .deb needs, none of which is installed.

base=apt
# shellcheck source=images/recipes/apt.sh
. "${here:?}/recipes/apt.sh"

write_rootfs() {
  write_stock_script "'?name(\"^libcurl4(t64)?\$\")' '?name(^libarchive13)' '?name(^libgit2-[0-9])' '?name(\"^libspdlog1[.][0-9]+\$\")' libsqlite3-0 libyaml-0-2"
  local hook="--customize-hook=chroot \"\$1\" bash -e <'${scratch:?}/stock'"
  if grep -qx ID=ubuntu /etc/os-release; then
    as_root mmdebstrap --quiet --variant=minbase --components=main,universe "$hook" \
      "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" - http://archive.ubuntu.com/ubuntu
  else
    debian_rootfs "$hook"
  fi
}
