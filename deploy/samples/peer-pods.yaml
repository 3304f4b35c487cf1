# Peer pods: each pod's VM is rented from a cloud, so the nodes need no KVM.
# Install the cloud-api-adaptor's chart peerpods yourself, with
# kata-deploy.enabled=false, and label the workers node.kubernetes.io/worker=
# for it. A node offers the class while its adaptor runs.
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: peer-pods
spec:
  config:
    payloadImage: quay.io/kata-containers/kata-deploy:4.1.0
    runtimeClasses:
      - name: kata-remote
