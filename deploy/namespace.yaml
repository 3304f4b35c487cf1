# The node pods are privileged. OpenShift is told not to derive these labels itself.
apiVersion: v1
kind: Namespace
metadata:
  name: confidential-containers-system
  labels:
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
    security.openshift.io/scc.podSecurityLabelSync: "false"
  annotations:
    # A cluster's default node selector would keep the node pods off some nodes.
    openshift.io/node-selector: ""
