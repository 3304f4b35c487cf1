# Generated from deploy/ by hack/generate. Do not edit.
apiVersion: v2
appVersion: 0.1.0
description: Installs Kata Containers and Confidential Containers on a cluster's nodes.
keywords:
- kata
- confidential containers
- tdx
- sev-snp
- sgx
- runtimeclass
kubeVersion: '>=1.30.0-0'
name: ccruntime
version: 0.1.0
