# What the archived operator leaves in a cluster, beside its CcRuntime. OWNER is that one's UID.
apiVersion: v1
kind: ServiceAccount
metadata: {name: cc-operator-controller-manager, namespace: confidential-containers-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cc-operator-manager-rolebinding}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: cc-operator-controller-manager, namespace: confidential-containers-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cc-operator-daemon-install
  namespace: confidential-containers-system
  ownerReferences: [{apiVersion: confidentialcontainers.org/v1beta1, kind: CcRuntime, name: lab, uid: OWNER, controller: true}]
spec:
  selector:
    matchLabels: {name: cc-operator-daemon-install}
  template:
    metadata:
      labels: {name: cc-operator-daemon-install}
    spec:
      serviceAccountName: cc-operator-controller-manager
      nodeSelector: {node.kubernetes.io/worker: ""}
      hostPID: true
      volumes: [{name: host, hostPath: {path: /}}]
      containers:
        - name: cc-runtime-install-pod
          image: registry.lab/archived:1
          command: [/deploy.sh, install]
          env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          lifecycle: {preStop: {exec: {command: [/deploy.sh, reset]}}}
          securityContext: {privileged: true}
          volumeMounts: [{name: host, mountPath: /host}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cc-operator-pre-install-daemon, namespace: confidential-containers-system}
spec:
  selector:
    matchLabels: {name: cc-operator-pre-install-daemon}
  template:
    metadata:
      labels: {name: cc-operator-pre-install-daemon}
    spec:
      serviceAccountName: cc-operator-controller-manager
      containers: [{name: hook, image: "registry.lab/busybox:1"}]
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: kata-qemu}
handler: kata-qemu
overhead: {podFixed: {cpu: 250m, memory: 160Mi}}
scheduling: {nodeSelector: {katacontainers.io/kata-runtime: "true"}}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: kata-qemu-coco-dev}
handler: kata-qemu-coco-dev
scheduling: {nodeSelector: {katacontainers.io/kata-runtime: "true"}}
