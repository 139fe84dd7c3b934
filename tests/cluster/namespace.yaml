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
