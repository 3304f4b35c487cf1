# kata-monitor is Kata's own exporter. It serves the metrics of the Kata pods on its node.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kata-monitor
  labels:
    app.kubernetes.io/name: kata-monitor
    app.kubernetes.io/part-of: ccruntime
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kata-monitor
      app.kubernetes.io/part-of: ccruntime
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kata-monitor
        app.kubernetes.io/part-of: ccruntime
    spec:
      # Change this if your CcRuntime sets installDoneLabel.
      nodeSelector:
        katacontainers.io/kata-runtime: "true"
      tolerations:
        - operator: Exists
      # OpenShift lets this account mount host paths. It can read no API object.
      serviceAccountName: ccruntime-node
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: kata-monitor
          image: quay.io/kata-containers/kata-monitor:4.1.0
          args:
            - -listen-address=:8090
            - -runtime-endpoint=unix:///run/cri.sock
          ports:
            - name: metrics
              containerPort: 8090
          readinessProbe:
            tcpSocket:
              port: metrics
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 300Mi}
          securityContext:
            # Root owns the sockets, so root needs no capability to open them.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
            # SELinux keeps the usual container type away from the runtime's sockets.
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - {name: cri-socket, mountPath: /run/cri.sock, readOnly: true}
            - {name: go-sandboxes, mountPath: /run/vc/sbs, readOnly: true}
            - {name: rust-sandboxes, mountPath: /run/kata, readOnly: true}
      volumes:
        # kata-monitor asks the container runtime for each pod's name.
        # docs/operations.md gives the path for k3s and CRI-O.
        - name: cri-socket
          hostPath:
            path: /run/containerd/containerd.sock
            type: Socket
        # Each shim puts its metrics socket below one of these. A node has neither until its first Kata pod.
        - name: go-sandboxes
          hostPath:
            path: /run/vc/sbs
            type: DirectoryOrCreate
        - name: rust-sandboxes
          hostPath:
            path: /run/kata
            type: DirectoryOrCreate
