package podcheck

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
)

// readInitData checks the pod's own initdata, keeps it, and returns its warnings.
func (r *request) readInitData(problems *findings) (notes []string) {
	value, isSet := r.Annotations[initdata.Annotation]
	if _, hasFormer := r.Annotations[initdata.FormerAnnotation]; hasFormer && !isSet {
		notes = append(notes, "only Kata before 3.20 reads "+initdata.FormerAnnotation+": rename it to "+initdata.Annotation)
	}
	if !isSet {
		return notes
	}
	document, err := initdata.Decode(value)
	if err != nil {
		problems.add(No, initdata.Annotation, "%v", err)
		return nil
	}
	r.ownInitData = &document
	found := document.Check()
	for _, fault := range found.Faults {
		problems.add(No, initdata.Annotation, "%s", fault)
	}
	for _, warning := range found.Warnings {
		if warning == document.WhyNoPodStarts() {
			problems.add(No, initdata.Annotation, "%s", warning)
		} else {
			notes = append(notes, "in the pod's initdata, "+warning)
		}
	}
	return notes
}

// checkInitData looks for a pod that would not get the CcRuntime's initdata, or that would replace an agent policy that is fixed.
func (c *nodeCheck) checkInitData() {
	var effective *result.InitData
	if c.ownInitData != nil {
		effective = initdata.Describe(c.ownInitData.Text)
	}
	_, bringsOwn := c.Annotations[initdata.Annotation]
	switch class := c.reportedClass(); {
	case class.InitData == result.Undeliverable:
		c.add(No, initdata.Annotation, "the node's Kata is older than 3.20, so the pod cannot attest: use a newer payloadImage")
	case bringsOwn, c.isRuled(initdata.Annotation):
	case class.InitData == result.ByPod:
		c.add(No, initdata.Annotation, "%s cannot give it to pods of %s by default, so the pod cannot attest, and a locked guest does not start: %s", c.runtime(), class.Name, initdata.AddAdvice)
	case class.InitData.IsDefault():
		effective = c.report.InitData
	}
	if effective == nil {
		return
	}
	if _, replaces := c.Annotations[podrules.PolicyAnnotation]; replaces && effective.FixedPolicy {
		c.add(No, podrules.PolicyAnnotation, "the agent policy in the pod's initdata refuses to be replaced, so no sandbox starts: "+
			"put this policy in the initdata instead")
	}
}

// replacementNotes tell of a pod whose own initdata is not that of its class.
func (r *request) replacementNotes(reports []result.Report) []string {
	if r.ownInitData == nil {
		return nil
	}
	differs := func(report result.Report) bool {
		return report.Class(r.class.Handler).InitData != "" && report.InitData != nil && !report.HasInitData(r.ownInitData.Digest())
	}
	if !slices.ContainsFunc(reports, differs) {
		return nil
	}
	return []string{"the pod's own initdata replaces all of the CcRuntime's, so the key broker must allow its digest, " + r.ownInitData.Digest()}
}
