package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkloadNamespace is the one in which kubectl would look for a pod: that of --namespace, or else the kubeconfig's.
func (k *Flags) WorkloadNamespace() string {
	if given := k.overrides.Context.Namespace; given != "" {
		return given
	}
	namespace, _, err := k.kubeconfig.Namespace()
	if err != nil {
		return metav1.NamespaceDefault
	}
	return namespace
}
