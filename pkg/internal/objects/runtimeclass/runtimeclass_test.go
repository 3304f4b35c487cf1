package runtimeclass

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

func TestTheAliasIsItsTargetUnderAnotherName(t *testing.T) {
	target := resolve.Class{
		Name:         "kata-clh",
		Overhead:     corev1.ResourceList{"cpu": resource.MustParse("1")},
		NodeSelector: map[string]string{"zone": "a", "kata-clh": "overridden"},
		Tolerations:  []corev1.Toleration{{Key: "dedicated"}},
	}
	r := resolve.Resolved{Alias: "kata-clh", Classes: []resolve.Class{target, {Name: "kata-qemu"}}}
	classes := Build(r, func(class string) map[string]string { return map[string]string{class: "true"} })

	if len(classes) != 3 || classes[1].Handler != "kata-qemu" || classes[1].Overhead != nil {
		t.Fatalf("got %+v", classes)
	}
	want := nodev1.RuntimeClass{
		TypeMeta:   classes[0].TypeMeta,
		Handler:    "kata-clh",
		Overhead:   &nodev1.Overhead{PodFixed: target.Overhead},
		Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{"zone": "a", "kata-clh": "true"}, Tolerations: target.Tolerations},
	}
	for i, name := range map[int]string{0: "kata-clh", 2: "kata"} {
		want.Name = name
		if diff := cmp.Diff(want, classes[i]); diff != "" {
			t.Error(diff)
		}
	}
	if target.NodeSelector["kata-clh"] != "overridden" {
		t.Error("the user's selector was changed")
	}
}
