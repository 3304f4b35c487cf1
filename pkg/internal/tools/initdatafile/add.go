package initdatafile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/annotate"
)

// AddTo returns a manifest whose pods of confidential classes have the initdata, and a line about each pod.
// Without overwrite it replaces only a document that is still as ccruntime wrote it, because any other may be the only copy.
func (s Source) AddTo(manifest []byte, overwrite bool) (edited []byte, notes []string, err error) {
	value, confidential := initdata.Encode(s.Text), 0
	edited, err = annotate.Pods(manifest, initdata.Annotation, func(pod input.Pod) (string, error) {
		name, class := pod.Kind+"/"+pod.Name, ""
		if pod.Spec.RuntimeClassName != nil {
			class = *pod.Spec.RuntimeClassName
		}
		if !s.isConfidential(class) {
			notes = append(notes, name+" is left as it is, because its runtimeClassName is not a confidential class")
			return "", nil
		}
		confidential++
		present := pod.Annotations[initdata.Annotation]
		own, _ := initdata.Decode(present)
		switch {
		case own.Text == s.Text:
			notes = append(notes, name+" has this initdata already")
			return "", nil
		case present != "" && !own.IsGenerated() && !overwrite:
			return "", fmt.Errorf("%s has initdata that someone edited or that another tool wrote, such as genpolicy, and this may be its only copy: "+
				"make it again from the new settings, or pass --overwrite to lose it", name)
		}
		notes = append(notes, name+" gets the initdata "+s.Digest())
		return value, nil
	})
	if err == nil && confidential == 0 {
		err = errors.New("no pod has a confidential class: set runtimeClassName to " + s.classAdvice())
	}
	return edited, notes, err
}

// isConfidential goes by the CcRuntime, and by the name of a class that it does not list. A plain class would fail a pod that has the annotation.
func (s Source) isConfidential(class string) bool {
	if s.Runtime != nil {
		for _, listed := range s.Runtime.Classes {
			if listed.Name == class || class == names.AliasClass && listed.Name == s.Runtime.Alias {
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
