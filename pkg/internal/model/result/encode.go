package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// MaxSize is where the kubelet cuts a termination message.
const MaxSize = 4096

// SizeIn is the room for a result in a pod of so many containers. The kubelet
// shares 12 KiB equally among them, whether or not they use it.
func SizeIn(containers int) int { return min(MaxSize, (12<<10)/containers) }

// Encode returns the whole result as one line.
func (r Result) Encode() []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		panic(fmt.Sprintf("a result holds only strings, numbers and lists: %v", err))
	}
	return out.Bytes()
}

// EncodeShort returns the result within a size. It gives up detail, the least
// useful first, and never a reason or which classes are ready.
func (r Result) EncodeShort(size int) []byte {
	r.Classes, r.Warnings = slices.Clone(r.Classes), slices.Clone(r.Warnings)
	for _, shrink := range shrinkers {
		if data := r.Encode(); len(data) <= size {
			return data
		}
		shrink(&r)
	}
	return r.Encode()
}

var shrinkers = []func(*Result){
	// Nothing in the cluster reads the changes, so their loss is no truncation.
	func(r *Result) { r.Changes = nil },
	func(r *Result) {
		r.Message = Shorten(r.Message, 1024)
		for i := range r.Warnings {
			r.Warnings[i] = Shorten(r.Warnings[i], 300)
		}
		r.eachClass(func(c *Class) { c.Message = Shorten(c.Message, 200) })
		r.rewordUndone(func(message string) string { return Shorten(message, 400) })
	},
	func(r *Result) { r.Truncated, r.Warnings = true, r.Warnings[:min(len(r.Warnings), 2)] },
	func(r *Result) { r.eachClass(func(c *Class) { c.Annotations, c.CRIOAnnotations = nil, nil }) },
	func(r *Result) { r.Workloads, r.RuntimeAnnotations, r.UnsafeSysctls = nil, nil, nil },
	func(r *Result) { r.eachClass(func(c *Class) { c.Features, c.RootFS = nil, "" }) },
	func(r *Result) {
		r.Warnings = nil
		r.eachClass(func(c *Class) { c.Message = "" })
	},
	func(r *Result) {
		r.Message, r.Runtime, r.BootID = Shorten(r.Message, 256), Shorten(r.Runtime, 64), Shorten(r.BootID, 64)
	},
	// A class that is not listed is not ready.
	func(r *Result) { r.Classes = slices.DeleteFunc(r.Classes, func(c Class) bool { return !c.Ready }) },
	func(r *Result) { r.eachClass(func(c *Class) { c.Shim, c.Snapshotter, c.InitData = "", "", "" }) },
	func(r *Result) { r.Features, r.InitData, r.Message = nil, nil, Shorten(r.Message, 64) },
	// JSON can take six bytes for one of a message.
	func(r *Result) {
		r.Message = "see the installer's log"
		r.rewordUndone(func(string) string { return r.Message })
	},
}

func (r *Result) rewordUndone(reword func(string) string) {
	if r.Undone != nil {
		r.Undone = &Undone{Revision: r.Undone.Revision, Message: reword(r.Undone.Message)}
	}
}

func (r *Result) eachClass(change func(*Class)) {
	for i := range r.Classes {
		change(&r.Classes[i])
	}
}

// Shorten cuts out the middle, as a message ends with what to do.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit*2/3]+"…"+text[len(text)-limit/3:], "")
}
