# shellcheck shell=bash disable=SC2034
# The system of a node in the test cluster. scripts/cluster.sh mounts Kubernetes itself into it.

config=('CMD ["bash"]')

write_rootfs() {
  debian_rootfs --include=busybox-static,containerd,containernetworking-plugins,iproute2,iptables,jq,mount,runc
}
