# For a cluster with no operator: has Node Feature Discovery label the nodes that
# have SEV-SNP or TDX, and count their keys. The operator makes these rules by itself.
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata:
  name: ccruntime-tees
spec:
  rules:
    - name: sev-snp
      labels: {amd.feature.node.kubernetes.io/snp: "true"}
      matchFeatures:
        - feature: cpu.security
          matchExpressions: {sev.snp.enabled: {op: Exists}}
    - name: sev-snp-keys
      extendedResources: {sev-snp.amd.com/esids: "@cpu.security.sev.encrypted_state_ids"}
      matchFeatures:
        - feature: cpu.security
          matchExpressions: {sev.snp.enabled: {op: Exists}, sev.encrypted_state_ids: {op: Exists}}
    - name: tdx
      labels: {intel.feature.node.kubernetes.io/tdx: "true"}
      matchFeatures:
        - feature: cpu.security
          matchExpressions: {tdx.enabled: {op: Exists}}
    - name: tdx-keys
      extendedResources: {tdx.intel.com/keys: "@cpu.security.tdx.total_keys"}
      matchFeatures:
        - feature: cpu.security
          matchExpressions: {tdx.enabled: {op: Exists}, tdx.total_keys: {op: Exists}}
