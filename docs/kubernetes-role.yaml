# Everything that sandboxctl does in a cluster. how-to/kubernetes.md says how to bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sandboxctl
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, get, list, patch, delete]
  # Optional. Without it, unapplied work ends with its pod.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, get, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, list]
