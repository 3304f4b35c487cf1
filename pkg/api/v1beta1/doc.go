// Package v1beta1 defines the CcRuntime API. It is wire-compatible with the
// archived confidential-containers operator; every addition is optional.
//
// +kubebuilder:object:generate=true
// +groupName=confidentialcontainers.org
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of the API's one resource.
const Kind = "CcRuntime"

// GroupVersion is the API's group and version.
var GroupVersion = schema.GroupVersion{Group: "confidentialcontainers.org", Version: "v1beta1"}

// AddToScheme registers the API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &CcRuntime{}, &CcRuntimeList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
