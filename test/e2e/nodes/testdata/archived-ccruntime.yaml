apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: lab
  finalizers: [runtimeconfig.confidentialcontainers.org/finalizer]
spec:
  runtimeName: kata
  ccNodeSelector:
    matchLabels: {node.kubernetes.io/worker: ""}
  config:
    installType: bundle
    payloadImage: registry.lab/kata:1.0.0
    installCmd: [/opt/kata-artifacts/scripts/kata-deploy.sh, install]
    uninstallCmd: [/opt/kata-artifacts/scripts/kata-deploy.sh, cleanup]
    cleanupCmd: [/opt/kata-artifacts/scripts/kata-deploy.sh, reset]
    installDoneLabel: {katacontainers.io/kata-runtime: "true"}
    uninstallDoneLabel: {katacontainers.io/kata-runtime: cleanup}
    defaultRuntimeClassName: kata-qemu
    runtimeClasses:
      - {name: kata-qemu, snapshotter: "", pulltype: ""}
      - {name: kata-qemu-coco-dev, snapshotter: nydus, pulltype: guest-pull}
    preInstall: {image: "quay.io/confidential-containers/reqs-payload:latest"}
    postUninstall: {image: "quay.io/confidential-containers/reqs-payload:latest"}
