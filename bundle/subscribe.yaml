# Generated from deploy/ by hack/generate. Do not edit.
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
---
# GKE admits the node pods' priority class only in a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: ccruntime-node-pods
  namespace: confidential-containers-system
spec:
  hard:
    pods: 1M
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-node-critical]
---
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: ccruntime
  namespace: confidential-containers-system
spec:
  displayName: ccruntime
  sourceType: grpc
  image: localhost/ccruntime-catalog:latest
  grpcPodConfig:
    securityContextConfig: restricted
  updateStrategy:
    registryPoll:
      interval: 1h
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: ccruntime
  namespace: confidential-containers-system
spec:
  targetNamespaces: [confidential-containers-system]
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: ccruntime
  namespace: confidential-containers-system
spec:
  name: ccruntime
  channel: candidate
  source: ccruntime
  sourceNamespace: confidential-containers-system
