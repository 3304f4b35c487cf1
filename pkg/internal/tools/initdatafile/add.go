package initdatafile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/manifestedit"
)

// AddTo returns a manifest whose pods of confidential classes have the initdata, and a line about each pod.
// Without overwrite it replaces only a document that is still as ccruntime wrote it, because any other may be the only copy.
func (s Source) AddTo(manifest []byte, overwrite bool) (edited []byte, notes []string, err error) {
	pods, err := input.Pods(manifest)
	if err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(pods, func(pod input.Pod) bool { return s.isConfidential(pod.ClassName()) }) {
		return nil, nil, errors.New("no pod has a confidential class: set runtimeClassName to " + s.classAdvice())
	}
	var changes []manifestedit.Change
	for _, pod := range pods {
		present := pod.Annotations[initdata.Annotation]
		own, _ := initdata.Decode(present)
		switch {
		case !s.isConfidential(pod.ClassName()):
			notes = append(notes, pod.Title()+" is left as it is, because its runtimeClassName is not a confidential class")
		case own.Text == s.Text:
			notes = append(notes, pod.Title()+" has this initdata already")
		case present != "" && !own.IsGenerated() && !overwrite:
			return nil, nil, fmt.Errorf("%s has initdata that someone edited, or a policy of its own, and this may be its only copy: "+
				"make it again from the new settings, or pass --overwrite to lose it", pod.Title())
		default:
			notes = append(notes, pod.Title()+" gets the initdata "+s.Digest())
			changes = append(changes, manifestedit.InPod(pod, initdata.Encode(s.Text), "metadata", "annotations", initdata.Annotation))
		}
	}
	edited, err = manifestedit.Apply(manifest, changes)
	return edited, notes, err
}

// isConfidential goes by the CcRuntime, and by the name of a class that it does not list. A plain class would fail a pod that has the annotation.
func (s Source) isConfidential(class string) bool {
	if s.Runtime != nil {
		for _, listed := range s.Runtime.Classes {
			if listed.Name == s.Runtime.HandlerOf(class) {
				return takesInitData(listed.Shim)
			}
		}
	}
	return takesInitData(kata.Lookup(class))
}

// takesInitData is true of peer pods too, whose default is their adaptor's and not ours.
func takesInitData(shim kata.Shim) bool { return shim.IsConfidential() || !shim.NeedsKVM() }

func (s Source) classAdvice() string {
	var listed []string
	if s.Runtime != nil {
		for _, class := range s.Runtime.Classes {
			if takesInitData(class.Shim) {
				listed = append(listed, class.Name)
			}
		}
	}
	if len(listed) == 0 {
		return "one such as kata-qemu-snp, kata-qemu-tdx or kata-qemu-coco-dev"
	}
	return strings.Join(listed, " or ")
}
