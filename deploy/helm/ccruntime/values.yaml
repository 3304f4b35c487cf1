# Generated from deploy/ by hack/generate. Do not edit.

# The image of the manager and of the node installer.
image: localhost/ccruntime:latest
manager:
  # For the manager alone. The nodes use the CcRuntime's config.imagePullSecret.
  imagePullSecrets: []
  # docs/performance.md says what a large cluster needs.
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 512Mi}
  # The nodes that the manager may run on.
  nodeSelector:
    kubernetes.io/os: linux
  # The taints that the manager tolerates.
  tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
  - {key: CriticalAddonsOnly, operator: Exists} # k3s and RKE2 servers
ccRuntime:
  # Creates a CcRuntime. Turning this off later does not delete it.
  enabled: false
  # Its name.
  name: kata
  # Its spec, as docs/api.md describes it. Only config.payloadImage is needed.
  spec: {}
monitoring:
  # Adds the alerts, and has Prometheus scrape. It needs the Prometheus Operator's CRDs.
  enabled: false
kataMonitor:
  # Runs Kata's exporter of pod metrics on the nodes that have Kata.
  enabled: false
  # Choose the release of your payload.
  image: quay.io/kata-containers/kata-monitor:4.1.0
  # The container runtime's socket. docs/operations.md gives those of k3s and CRI-O.
  criSocket: /run/containerd/containerd.sock
  # Change this if the CcRuntime sets installDoneLabel.
  nodeSelector:
    katacontainers.io/kata-runtime: "true"
