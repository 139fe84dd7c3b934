# shellcheck shell=bash disable=SC2034,SC2016
# Debian whose only source is a folder of Debian's own packages, so that apt-get installs with no network.

config=('CMD ["bash"]')

write_stock_script() {
  echo "set -- $1" >"${scratch:?}/stock"
  cat >>"$scratch/stock" <<'SCRIPT'
mkdir -p /srv/repo/partial
cd /srv/repo
apt-get install -qq --download-only --no-install-recommends -o Dir::Cache::archives=/srv/repo "$@" 2>/dev/null
for file in *.deb; do
  mv "$file" "$((++count)).deb"
  dpkg-deb --field "$count.deb"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$count.deb" "$(stat -c %s "$count.deb")" "$(sha256sum "$count.deb")"
done >Packages
rm -f /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
SCRIPT
}

write_rootfs() {
  write_stock_script 'ca-certificates cscope gh git hello rpm sudo'
  debian_rootfs --customize-hook="chroot \"\$1\" bash -e <'$scratch/stock'"
}
