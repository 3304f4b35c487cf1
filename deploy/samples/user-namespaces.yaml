# Beside Kata, user namespaces for ordinary CRI-O pods that carry both of:
#   example.com/userns: ""
#   io.kubernetes.cri-o.userns-mode: auto
# `ccruntime check -f pod.yaml` says whether a pod will get one.
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
spec:
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
  crio:
    workloads:
      - name: userns
        activationAnnotation: example.com/userns
        allowedAnnotations: [io.kubernetes.cri-o.userns-mode]
    # These replace /etc/subuid and /etc/subgid.
    subIDs:
      - {user: core, start: 100000, count: 65536}
      - {user: containers, start: 200000, count: 16000000}
