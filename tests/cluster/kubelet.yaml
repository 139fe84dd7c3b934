apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509: {clientCAFile: /cluster/ca.crt}
tlsCertFile: /cluster/server.crt
tlsPrivateKeyFile: /cluster/server.key
resolvConf: ""
makeIPTablesUtilChains: false
# The lease is renewed four times in this span, so a node has to miss five renewals to be taken for dead.
nodeLeaseDurationSeconds: 8

# The machine is not the node's to manage.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0

# A full disk on the host must neither evict pods nor remove images. A pod's own storage limit still holds.
evictionHard: {memory.available: 0%, nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
volumeStatsAggPeriod: 5s
