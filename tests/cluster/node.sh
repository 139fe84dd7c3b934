#!/usr/bin/env bash
# The steps that scripts/cluster.sh runs inside a node's container. /cluster is the cluster's folder.
set -euo pipefail
here=$(dirname "$0")

# A kubelet would take over the cgroups, mounts and kernel settings of a real machine.
if [[ $here != /node || ! -f /cluster/addresses ]]; then
  printf 'error: this runs only inside a node\nhint: use scripts/cluster.sh\n' >&2
  exit 1
fi

read -r one two </cluster/addresses
case $HOSTNAME in
  one) address=$one pods=10.244.1.0/24 ;;
  two) address=$two pods=10.244.2.0/24 ;;
esac
services=10.96.0.0/24 api_service=10.96.0.1

spawn() { setsid --fork "${@:2}" </dev/null >>"/var/log/node/$1.log" 2>&1; }

await() {
  local deadline=$((SECONDS + 180)) complaint
  until complaint=$("${@:2}" 2>&1); do
    if ((SECONDS > deadline)); then
      printf 'error: node %s gave up waiting for %s\n%s\n' "$HOSTNAME" "$1" "$complaint" >&2
      exit 1
    fi
    sleep 0.25
  done
}

prepare_mounts() {
  local target setting
  mount --make-rshared /
  # With `bind`, only this container's view changes.
  mount --bind /proc/sys/net /proc/sys/net
  for target in /proc/sys/net $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
    mount -o remount,bind,rw "$target"
  done
  ln -sf /dev/null /dev/kmsg
  # The kubelet insists on these values, which belong to the whole kernel. It is shown copies.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    target=$(mktemp --tmpdir=/run)
    echo "${setting#*=}" >"$target"
    mount --bind "$target" "/proc/sys/${setting%=*}"
  done
}

# Version 2 hands controllers down only from a group that has no processes of its own.
delegate_cgroups() {
  [[ -f /sys/fs/cgroup/cgroup.controllers ]] || return 0
  local processes process
  mkdir /sys/fs/cgroup/node
  mapfile -t processes </sys/fs/cgroup/cgroup.procs
  for process in "${processes[@]}"; do echo "$process" >/sys/fs/cgroup/node/cgroup.procs; done
  sed 's/[^ ]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
}

prepare_network() {
  # With no way out and no resolver, pulling an image fails at once and asks nobody.
  ip route flush exact 0/0
  : >/etc/resolv.conf
  # In kube-proxy's place. Of what lies beyond their node, pods reach the API server alone.
  iptables -t nat -A PREROUTING -d "$api_service" -p tcp --dport 443 -j DNAT --to-destination "$one:6443"
  iptables -t nat -A POSTROUTING -s "$pods" -o eth0 -j MASQUERADE
  iptables -A FORWARD -o eth0 ! -d "$one" -j REJECT
  iptables -N POLICIES
  enforce on
  # Unlike a bridge, ptp sends even the traffic between neighbours through the node's rules.
  mkdir -p /etc/cni/net.d
  jq --null-input --arg pods "$pods" '{cniVersion: "0.4.0", name: "pods", plugins: [
    {type: "ptp", ipam: {type: "host-local", subnet: $pods, routes: [{dst: "0.0.0.0/0"}]}}]}' \
    >/etc/cni/net.d/pods.conflist
}

prepare() {
  mkdir -p /var/log/node
  prepare_mounts
  delegate_cgroups
  prepare_network
  spawn containerd containerd --config "$here/containerd.toml"
}

# Prints the image that holds a pod's namespaces open, in the form of `docker save`.
write_pause_image() (
  cd "$(mktemp -d)"
  tar -C /bin -cf layer.tar busybox
  jq --null-input --arg cpu "$(dpkg --print-architecture)" --arg layer "sha256:$(sha256sum layer.tar | cut -c-64)" '{
    os: "linux", architecture: $cpu, config: {Entrypoint: ["/busybox", "sleep", "inf"]},
    rootfs: {type: "layers", diff_ids: [$layer]}}' >config.json
  echo '[{"Config":"config.json","RepoTags":["sandboxctl-local/pause:latest"],"Layers":["layer.tar"]}]' >manifest.json
  tar -c -- *
)

load_images() {
  await containerd ctr version
  write_pause_image | ctr --namespace k8s.io images import - >/dev/null
  [[ ! -f /cluster/images.tar ]] || ctr --namespace k8s.io images import /cluster/images.tar >/dev/null
}

# kubectl would cost more to start, again and again, than the server does.
api_listens() { : <"/dev/tcp/$one/6443"; }

await_api() {
  await "the API server's port" api_listens
  await "the API server" kubectl get --raw /readyz
}

control() {
  # In memory, so that a busy disk cannot hold up the nodes' leases.
  spawn etcd etcd --data-dir /run/etcd --heartbeat-interval 10 --election-timeout 100 --logger zap \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380
  # This etcd is too old to tell the watch cache that it is current, which fails any watch with no resourceVersion.
  spawn apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --watch-cache=false --advertise-address "$one" \
    --service-cluster-ip-range "$services" --authorization-mode RBAC \
    --tls-cert-file /cluster/server.crt --tls-private-key-file /cluster/server.key \
    --client-ca-file /cluster/ca.crt --token-auth-file /cluster/tokens.csv \
    --service-account-issuer https://kubernetes --service-account-key-file /cluster/accounts.key \
    --service-account-signing-key-file /cluster/accounts.key \
    --kubelet-client-certificate /cluster/admin.crt --kubelet-client-key /cluster/admin.key \
    --kubelet-preferred-address-types InternalIP \
    --admission-control-config-file "$here/admission.yaml" \
    --audit-policy-file "$here/audit.yaml" --audit-log-path /cluster/audit.log
  await_api
  local common=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 --kube-api-qps 200 --kube-api-burst 400)
  spawn controllers kube-controller-manager "${common[@]}" --root-ca-file /cluster/ca.crt \
    --service-account-private-key-file /cluster/accounts.key --node-monitor-period 1s --node-monitor-grace-period 12s
  spawn scheduler kube-scheduler "${common[@]}"
  kubectl --namespace sandboxes create --filename "$here/namespace.yaml" --filename /cluster/role.yaml \
    --validate=false >/dev/null
  await "what a pod mounts" kubectl --namespace sandboxes get serviceaccount/default configmap/kube-root-ca.crt
}

schedulable() {
  local state='{.status.conditions[?(@.type=="Ready")].status}{.spec.taints}'
  [[ $(kubectl get node "$HOSTNAME" --output "jsonpath=$state") == True ]]
}

join() {
  # A kubelet that starts too early backs off for seconds.
  await_api
  spawn kubelet kubelet --config "$here/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "$address"
  # shellcheck disable=SC2016
  spawn policies bash -c 'while :; do setsid --wait "$0"; sleep 1; done' "$here/policies.sh"
  await "being ready and untainted" schedulable
}

enforce() {
  local chain
  for chain in INPUT FORWARD OUTPUT; do
    if iptables -C "$chain" -j POLICIES 2>/dev/null; then
      [[ $1 == on ]] || iptables -D "$chain" -j POLICIES
    else
      [[ $1 == off ]] || iptables -I "$chain" -j POLICIES
    fi
  done
}

"$@"
