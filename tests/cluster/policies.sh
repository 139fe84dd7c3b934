#!/usr/bin/env bash
# Stands in for a network plugin on one node. Of the NetworkPolicies in `sandboxes` it reads matchLabels, policyTypes
# the pods that rules select, and the IPv4 blocks of egress rules.
# It fills the chain POLICIES, and node.sh decides whether packets go through that.
set -euo pipefail
here=$(dirname "$0")

# Events are cut short, since two writers can share a pipe only while each line fits in one write.
watch() {
  kubectl get --raw "$1?watch=1&resourceVersion=0&timeoutSeconds=86400" |
    jq --unbuffered --compact-output '{type} + (.object | {
      kind, uid: .metadata.uid, address: .status.podIP, directions: .spec.policyTypes, egress: .spec.egress,
      ingress: .spec.ingress,
      labels: (if .kind == "Pod" then .metadata.labels else .spec.podSelector.matchLabels end)})'
}

events() {
  # Without one of the watches the rules would go stale, so both start again.
  { watch /api/v1/namespaces/sandboxes/pods || true; kill 0; } &
  { watch /apis/networking.k8s.io/v1/namespaces/sandboxes/networkpolicies || true; kill 0; } &
  wait
}

# A rule names a pod's link and not its address, because a later pod may get the address but never the link.
rules_for() {
  # A pod that ends takes its file away, perhaps during this read.
  { cat /var/lib/cni/results/pods-* 2>/dev/null || true; } | jq --raw-output --argjson pods "$1" '
    (.cniArgs[] | select(.[0] == "K8S_POD_UID")[1]) as $uid | ($pods[] | select(.uid == $uid)) as $pod
    | .result.interfaces[] | select(.sandbox | not)
    | "-A POLICIES -i \(.name) \($pod.egress[])", "-A INGRESS -o \(.name) \($pod.ingress[])"'
}

events | jq --null-input --unbuffered --compact-output --from-file "$here/selected.jq" | while read -r pods; do
  [[ $pods != "${applied:-}" ]] || continue
  rules=$(rules_for "$pods")
  printf '%s\n' '*filter' ':POLICIES - [0:0]' ':INGRESS - [0:0]' '-A POLICIES -j INGRESS' "$rules" COMMIT |
    iptables-restore --noflush
  applied=$pods
done
