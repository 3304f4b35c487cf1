package fleet

import (
	"encoding/json"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

const removalsVersion = 1

// Removals is a node's record of the times that we took off something which someone else had put there:
// a startup taint, or the label of a class that the node does not serve. It is zero if there is no readable record.
type Removals struct {
	Version int `json:"version"`
	// At is the time of the last one, in Unix seconds. Times counts those in a row.
	At    int64 `json:"at"`
	Times int   `json:"times"`
}

// DecodeRemovals reads the annotation.
func DecodeRemovals(annotation string) (r Removals) {
	if json.Unmarshal([]byte(annotation), &r) != nil || r.Version != removalsVersion {
		return Removals{}
	}
	return r
}

// NoteRemoval records one more removal in a row.
func (p *NodePatch) NoteRemoval(times int, now time.Time) {
	encoded, _ := json.Marshal(Removals{Version: removalsVersion, At: now.Unix(), Times: times})
	p.SetAnnotation(v1beta1.AnnotationRemovals, string(encoded))
}

// ForgetRemovals takes the record off a node that has one.
func (p *NodePatch) ForgetRemovals() {
	if p.Node.Removals != (Removals{}) {
		p.DropAnnotation(v1beta1.AnnotationRemovals)
	}
}
