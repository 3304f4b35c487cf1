apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata: {name: lab}
spec:
  runtimeName: enclave-cc
  ccNodeSelector: {}
  config:
    installType: bundle
    payloadImage: registry.lab/custom:1
    installCmd: [/deploy.sh, install]
    uninstallCmd: [/deploy.sh, cleanup]
    cleanupCmd: [/deploy.sh, reset]
    installDoneLabel: {lab/custom: "true"}
    uninstallDoneLabel: {lab/custom: cleanup}
    runtimeClasses: [{name: custom, snapshotter: "", pulltype: ""}]
    environmentVariables: [{name: GREETING, value: shared}]
    installerVolumes: &volumes [{name: host, hostPath: {path: /}}]
    installerVolumeMounts: &mounts [{name: host, mountPath: /host}]
    preInstall:
      image: registry.lab/hooks:1
      environmentVariables: [{name: GREETING, value: own}]
      volumes: *volumes
      volumeMounts: *mounts
    postUninstall:
      image: registry.lab/hooks:1
      cmd: [/deploy.sh, post-uninstall]
      volumes: *volumes
      volumeMounts: *mounts
