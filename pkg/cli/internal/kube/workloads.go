package kube

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// WorkloadNamespace is the one in which kubectl would look for a pod: that of --namespace, or else the kubeconfig's.
func (k *Flags) WorkloadNamespace() string {
	if given := k.overrides.Context.Namespace; given != "" {
		return given
	}
	namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules, &k.overrides).Namespace()
	if err != nil {
		return metav1.NamespaceDefault
	}
	return namespace
}
