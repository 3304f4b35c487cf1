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
	"github.com/ccruntime/ccruntime/pkg/internal/tools/podsummary"
)

// AddTo returns a manifest whose pods of confidential classes have the initdata, and a line about each pod.
// Without overwrite it replaces only a document that is still as ccruntime wrote it, because any other may be the only copy.
func (s Source) AddTo(data []byte, overwrite bool) (edited input.Manifest, notes []string, err error) {
	manifest, err := input.Workloads(data)
	if err != nil {
		return edited, nil, err
	}
	if !slices.ContainsFunc(manifest.Pods, func(pod input.Pod) bool { return s.isConfidential(pod.ClassName()) }) {
		return edited, nil, manifest.WithWarnings(errors.New("no pod has a confidential class: set runtimeClassName to " + s.classAdvice()))
	}
	annotation, digest := initdata.Encode(s.Text), s.Digest()
	var summaries, changes []manifestedit.Change
	var byHand []string
	hasAny := false
	for _, pod := range manifest.Pods {
		present := pod.Annotations[initdata.Annotation]
		own, _ := initdata.Decode(present)
		switch {
		case !s.isConfidential(pod.ClassName()):
			notes = append(notes, pod.Title()+" is left as it is, because its runtimeClassName is not a confidential class")
		case own.Text == s.Text:
			notes, hasAny = append(notes, pod.Title()+" has this initdata already"), true
		case pod.AnnotationsPath == nil:
			byHand = append(byHand, pod.Title()+" does not get the initdata, because the place for its pods' annotations is not known: "+
				"print the value with -o annotation, and put it there as "+initdata.Annotation)
		case present != "" && !own.IsGenerated() && !overwrite:
			return edited, nil, fmt.Errorf("%s has initdata that someone edited, or a policy of its own, and this may be its only copy: "+
				"make it again from the new settings, or pass --overwrite to lose it", pod.Title())
		default:
			notes, hasAny = append(notes, pod.Title()+" gets the initdata "+digest), true
			changes = append(changes, manifestedit.Annotation(pod, initdata.Annotation, annotation))
			// The API server knows a CcRuntime's own initdata with no summary.
			if s.Runtime == nil {
				summaries = append(summaries, podsummary.Change(pod, s.Document, annotation))
			}
		}
	}
	if !hasAny {
		return edited, nil, errors.New(strings.Join(byHand, "\n"))
	}
	edited, err = manifestedit.Apply(manifest, summaries, changes)
	edited.Warnings = append(edited.Warnings, byHand...)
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
