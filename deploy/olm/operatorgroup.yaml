apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: ccruntime
  namespace: confidential-containers-system
spec:
  targetNamespaces: [confidential-containers-system]
