apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: ccruntime
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ccruntime
      app.kubernetes.io/component: manager
  endpoints:
    - port: metrics
      scheme: https
      authorization:
        credentials: {name: ccruntime-scraper, key: token}
      tlsConfig:
        insecureSkipVerify: true # The manager signs its own certificate at each start.
