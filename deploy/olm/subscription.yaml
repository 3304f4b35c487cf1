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
