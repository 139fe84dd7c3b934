#!/usr/bin/env bash
# Runs a Kubernetes cluster for tests, with the nodes `one` and `two` in containers on a network with no way out.
#
#   install                fetches Kubernetes and builds the nodes' image
#   up FOLDER IMAGE...     starts a cluster whose nodes hold these local images
#   enforce FOLDER on|off  sets whether NetworkPolicies take effect, as they do at first
#   kill FOLDER two        cuts that node's power
#   run FOLDER COMMAND...  runs a program of this machine's on the cluster's network, which needs root
#   down FOLDER            removes the cluster, and leaves its files
#
# `up` leaves these in FOLDER:
#   admin.yaml                     a kubeconfig that may do anything
#   kubeconfig                     one for `tester`, who has docs/kubernetes-role.yaml in the namespace `sandboxes`
#   token, tester.crt, tester.key  tester's credentials
#   nobody.token                   the token of a user with no rights
#   ca.crt                         the authority behind every certificate
#   audit.log                      a line for each of tester's calls
set -euo pipefail

# common.sh leaves the caller's directory.
folder=${2:+$(realpath --canonicalize-missing -- "$2")}
# shellcheck source=scripts/checks/common.sh
. "$(dirname "$0")/checks/common.sh"

lifetime_hours=3
label=sandboxctl-test-cluster

usage() {
  fail "these arguments make no command" \
    "try: install, up FOLDER IMAGE..., enforce FOLDER on|off, kill FOLDER two, run FOLDER COMMAND..., or down FOLDER"
}

install_tools() {
  images/build.sh node &
  use_conda kubernetes kubernetes-server=1.34 kubernetes-client=1.34 etcd=3.4
  wait $!
}

read_name() {
  [[ -f $folder/name ]] || fail "$folder holds no cluster" "start one with: scripts/cluster.sh up $folder"
  name=$(<"$folder/name")
}

on() { docker exec "$name-$1" /node/node.sh "${@:2}"; }

running() { [[ $(docker inspect --format '{{.State.Running}}' "$name-$1" 2>/dev/null) == true ]]; }

finish() {
  local job
  for job in "$@"; do wait "$job"; done
}

start_container() {
  docker run --detach --rm --init --name "$name-$1" --hostname "$1" --network "$name" --label "$label" \
    --cgroupns private --cap-add SYS_ADMIN --cap-add NET_ADMIN --cap-add SYS_PTRACE \
    --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
    --tmpfs /run:exec --volume /var/lib/containerd --volume /var/lib/kubelet --volume /var/log \
    --volume "$tools/kubernetes:/opt/kubernetes:ro" --volume "$PWD/tests/cluster:/node:ro" \
    --volume "$folder:/cluster" --env KUBECONFIG=/cluster/admin.yaml \
    --env PATH=/opt/kubernetes/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    sandboxctl-local/node sleep "${lifetime_hours}h" >/dev/null
}

address_of() { docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$name-$1"; }

make_key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1.key"; }

# usage: certify NAME SUBJECT EXTENSION...
certify() {
  local signer=(-CA ca.crt -CAkey ca.key)
  [[ $1 != ca ]] || signer=(-signkey ca.key)
  make_key "$1"
  openssl req -new -key "$1.key" -subj "$2" |
    openssl x509 -req "${signer[@]}" -set_serial "0x$(openssl rand -hex 8)" -days 7 -out "$1.crt" \
      -extfile <(printf '%s\n' "${@:3}") 2>/dev/null
}

# usage: print_kubeconfig USER TOKEN
print_kubeconfig() {
  cat <<YAML
apiVersion: v1
kind: Config
current-context: test
clusters:
  - name: test
    cluster:
      server: https://$one:6443
      certificate-authority-data: $(base64 --wrap 0 ca.crt)
contexts:
  - name: test
    context:
      cluster: test
      user: $1
      namespace: sandboxes
users:
  - name: $1
    user:
      token: "$2"
YAML
}

write_credentials() (
  cd "$folder"
  umask 077
  certify ca "/CN=$name" basicConstraints=critical,CA:true keyUsage=critical,keyCertSign
  certify server /CN=kubernetes extendedKeyUsage=serverAuth \
    "subjectAltName=DNS:kubernetes,IP:$one,IP:$two,IP:10.96.0.1"
  certify admin /O=system:masters/CN=admin extendedKeyUsage=clientAuth
  certify tester /CN=tester extendedKeyUsage=clientAuth
  make_key accounts
  for file in admin.token token nobody.token; do printf %s "$(openssl rand -hex 16)" >"$file"; done
  printf '%s\n' "$(<admin.token),admin,admin,system:masters" "$(<token),tester,tester" \
    "$(<nobody.token),nobody,nobody" >tokens.csv
  print_kubeconfig admin "$(<admin.token)" >admin.yaml
  print_kubeconfig tester "$(<token)" >kubeconfig
)

abandon() {
  local node
  for node in one two; do
    running "$node" || continue
    say "the logs of node $node"
    docker exec "$name-$node" sh -c 'tail -n 20 /var/log/node/*' >&2 || true
  done
  down
  wait
}

up() {
  [[ ! -f $folder/name ]] || fail "$folder holds a cluster already" "remove it with: scripts/cluster.sh down $folder"
  (($# == 0)) || docker image inspect "$@" >/dev/null || fail "an image is missing" "build it with images/build.sh"
  install_tools
  # Forgotten nodes remove themselves, but cannot remove their network.
  docker network prune --force --filter "label=$label" --filter "until=${lifetime_hours}h" >/dev/null || true

  local node one two saving steps=()
  name=sandboxctl-cluster-$(openssl rand -hex 4)
  mkdir -p "$folder"
  echo "$name" >"$folder/name"
  trap abandon EXIT
  { (($# == 0)) || docker save "$@" >"$folder/images.tar"; } &
  saving=$!
  docker network create --internal --label "$label" "$name" >/dev/null
  start_container two &
  start_container one
  wait $!

  one=$(address_of one) two=$(address_of two)
  echo "$one $two" >"$folder/addresses"
  write_credentials
  cp docs/kubernetes-role.yaml "$folder/role.yaml"
  # Made here, so that it belongs to the caller and not to the node's root.
  : >"$folder/audit.log"

  on two prepare &
  on one prepare
  wait $!
  on one control &
  steps+=($!)
  for node in one two; do
    on "$node" join &
    steps+=($!)
  done
  wait "$saving"
  for node in one two; do
    on "$node" load_images &
    steps+=($!)
  done
  finish "${steps[@]}"
  rm -f "$folder/images.tar"
  trap - EXIT
}

enforce() {
  read_name
  on one enforce "$1"
  if running two; then on two enforce "$1"; fi
}

cut_power() {
  read_name
  # The link goes first, or the kernel would tell each peer that its connection has closed.
  docker exec "$name-two" ip link set eth0 down
  docker kill "$name-two" >/dev/null
}

run_on_network() {
  read_name
  exec nsenter --net --target "$(docker inspect --format '{{.State.Pid}}' "$name-one")" "$@"
}

down() {
  [[ -f $folder/name ]] || return 0
  read_name
  local deadline=$((SECONDS + 60))
  # This is refused for a node that is already removing itself.
  docker rm --force --volumes "$name-one" "$name-two" &>/dev/null || true
  while [[ $(docker ps --all --quiet --filter "name=$name-") ]]; do
    ((SECONDS < deadline)) || fail "the nodes of $name are still there" "see: docker ps --all --filter name=$name"
    sleep 0.2
  done
  [[ -z $(docker network ls --quiet --filter "name=$name") ]] || docker network rm "$name" >/dev/null
  rm -f "$folder/name" "$folder/images.tar"
}

case ${1:-}:$#:${3:-} in
  install:1:) install_tools ;;
  up:*) if [[ $folder ]]; then up "${@:3}"; else usage; fi ;;
  enforce:3:on | enforce:3:off) enforce "$3" ;;
  kill:3:two) cut_power ;;
  run:*:?*) run_on_network "${@:3}" ;;
  down:2:) down ;;
  *) usage ;;
esac
