apiVersion: v1
kind: Service
metadata:
  name: ccruntime-metrics
  labels:
    app.kubernetes.io/component: manager
spec:
  selector:
    app.kubernetes.io/name: ccruntime
    app.kubernetes.io/component: manager
  ports:
    - {name: metrics, port: 8443, targetPort: metrics}
