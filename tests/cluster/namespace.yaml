apiVersion: v1
kind: Namespace
metadata:
  name: sandboxes
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tester
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sandboxctl}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: tester}
---
# The cluster has a default class, for tests that bring their own namespace and volumes. Here there is no storage.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: static
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: no-storage
spec:
  hard:
    persistentvolumeclaims: "0"
