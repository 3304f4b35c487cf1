package resolve

import "testing"

func TestAnEditThatChangesTheNodeSpecChangesTheInputs(t *testing.T) {
	specs := []string{"", everySetting}
	for _, tt := range effects {
		specs = append(specs, tt.spec)
	}
	revisionOf := map[string]string{}
	for _, spec := range specs {
		r, _ := Resolve(parse(t, spec))
		if known, seen := revisionOf[r.Inputs.Nodes]; seen && known != r.Spec.Revision() {
			t.Errorf("this spec has the inputs of another, and a different node spec:\n%s", spec)
		}
		revisionOf[r.Inputs.Nodes] = r.Spec.Revision()
	}
}

func TestWhatNeedsNoChangeOnANodeKeepsItsInputs(t *testing.T) {
	before := clean(t, config("runtimeClasses: [{name: kata-clh}, {name: kata-qemu, allowedAnnotations: [a, b]}]")).Inputs
	if after := clean(t, clusterSideSpec).Inputs; after.Nodes != before.Nodes || after.Classes == before.Classes {
		t.Errorf("the inputs have gone from %+v to %+v", before, after)
	}
}

// Records hold these digests. With other ones, a newer operator would take every spec for an edited one, and roll out its new defaults.
func TestTheInputsDigestsNeverChange(t *testing.T) {
	for spec, want := range map[string]Inputs{
		"":              {Nodes: "089983e9988d", Classes: "6f8aa8b1e1ec"},
		clusterSideSpec: {Nodes: "81682340e282", Classes: "7c5fb65a48f6"},
		everySetting:    {Nodes: "9a357aa10b77", Classes: "4a772558e00e"},
	} {
		if r, _ := Resolve(parse(t, spec)); r.Inputs != want {
			t.Errorf("the inputs are %+v, want %+v, for %.40q", r.Inputs, want, spec)
		}
	}
}
