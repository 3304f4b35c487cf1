apiVersion: apps/v1
kind: Deployment
metadata:
  name: ccruntime-manager
  labels:
    app.kubernetes.io/name: ccruntime
    app.kubernetes.io/component: manager
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: ccruntime
      app.kubernetes.io/component: manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ccruntime
        app.kubernetes.io/component: manager
      annotations:
        kubectl.kubernetes.io/default-container: manager
        openshift.io/required-scc: restricted-v2
    spec:
      serviceAccountName: ccruntime-manager
      nodeSelector:
        kubernetes.io/os: linux
      # The control plane is preferred because the workers are what we reboot,
      # and not required because hosted clusters have none.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 50
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
            - weight: 50
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/master, operator: Exists}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
        - {key: CriticalAddonsOnly, operator: Exists} # k3s and RKE2 servers
      # No runAsUser: OpenShift assigns one, and elsewhere the image's applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: localhost/ccruntime:latest
          imagePullPolicy: IfNotPresent
          command: [/usr/bin/ccruntime]
          args: [manager, --leader-elect]
          env:
            - name: RELATED_IMAGE_INSTALLER
              value: localhost/ccruntime:latest
            - name: CCRUNTIME_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
          ports:
            - {name: metrics, containerPort: 8443}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
