package placement

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// IsPaused reports whether the MCO leaves the pool's nodes as they are.
func (p *Pool) IsPaused() bool { return p != nil && p.Spec.Paused }

// IsPausedByOperator reports whether the pause is the operator's alone, so that the operator may lift it.
func (p *Pool) IsPausedByOperator() bool {
	return p.IsPaused() && p.hasPauseMark() && !slices.ContainsFunc(p.ManagedFields, isOthersPause)
}

// WasUnpaused reports whether someone has just lifted the operator's pause.
func (p *Pool) WasUnpaused() bool { return p != nil && !p.Spec.Paused && p.hasPauseMark() }

func (p *Pool) hasPauseMark() bool { return p.Annotations[v1beta1.AnnotationPaused] != "" }

// isOthersPause is true of a field manager that has set spec.paused without our mark. We write the two together.
func isOthersPause(entry metav1.ManagedFieldsEntry) bool {
	var owned struct {
		Metadata struct {
			Annotations map[string]struct{} `json:"f:annotations"`
		} `json:"f:metadata"`
		Spec struct {
			Paused *struct{} `json:"f:paused"`
		} `json:"f:spec"`
	}
	if json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
		return false
	}
	_, hasMark := owned.Metadata.Annotations["f:"+v1beta1.AnnotationPaused]
	return owned.Spec.Paused != nil && !hasMark
}

// IsOwnReleased reports whether an admin has unpaused our pool ahead of the worker pool.
func (ps Pools) IsOwnReleased() bool {
	if ps.Own == nil || !ps.Named(names.Worker).IsPaused() {
		return false
	}
	return ps.Own.WasUnpaused() || ps.Own.Annotations[v1beta1.AnnotationReleased] != ""
}
