package podcheck

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

const policyAnnotation = kata.ConfigPrefix + "agent.policy"

// readInitData checks the pod's own initdata, keeps its description, and returns its warnings.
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
	r.ownInitData = initdata.Describe(document.Text)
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

// checkInitData looks for a pod that would not get the CcRuntime's initdata, or that its agent policy would fail.
func (c *nodeCheck) checkInitData() {
	effective := c.ownInitData
	_, bringsOwn := c.Annotations[initdata.Annotation]
	switch class := c.reportedClass(); {
	case class.InitData == result.Undeliverable:
		c.add(No, initdata.Annotation, "the node's Kata is older than 3.20, so the pod cannot attest: use a newer payloadImage")
	case bringsOwn:
	case class.InitData == result.ByPod:
		c.add(No, initdata.Annotation, "%s cannot give it to pods of %s by default, so the pod cannot attest, and a locked guest does not start: %s", c.runtime(), class.Name, initdata.AddAdvice)
	case class.InitData.IsDefault():
		effective = c.report.InitData
	}
	if effective == nil {
		return
	}
	if effective.NoExec {
		for _, field := range c.execFields() {
			c.add(No, field, "the agent policy in the pod's initdata refuses exec: use httpGet, tcpSocket, grpc or sleep instead")
		}
	}
	if _, replaces := c.Annotations[policyAnnotation]; replaces && effective.FixedPolicy {
		c.add(No, policyAnnotation, "the agent policy in the pod's initdata refuses to be replaced, so no sandbox starts: "+
			"put this policy in the initdata instead")
	}
}

// execFields names the probes and hooks that run a command.
func (r *request) execFields() (fields []string) {
	for _, container := range r.containers() {
		uses := map[string]bool{}
		for name, probe := range map[string]*corev1.Probe{
			"livenessProbe": container.LivenessProbe, "readinessProbe": container.ReadinessProbe, "startupProbe": container.StartupProbe,
		} {
			uses[name] = probe != nil && probe.Exec != nil
		}
		if hooks := container.Lifecycle; hooks != nil {
			uses["lifecycle.postStart"] = hooks.PostStart != nil && hooks.PostStart.Exec != nil
			uses["lifecycle.preStop"] = hooks.PreStop != nil && hooks.PreStop.Exec != nil
		}
		for name, isExec := range uses {
			if isExec {
				fields = append(fields, fmt.Sprintf("%s.exec of %s", name, container.Name))
			}
		}
	}
	slices.Sort(fields)
	return fields
}

// replacementNotes tell of a pod whose own initdata is not that of its class.
func (r *request) replacementNotes(reports []result.Report) []string {
	if r.ownInitData == nil {
		return nil
	}
	differs := func(report result.Report) bool {
		return report.Class(r.class.Handler).InitData != "" && report.InitData != nil && !report.HasInitData(r.ownInitData.Digest)
	}
	if !slices.ContainsFunc(reports, differs) {
		return nil
	}
	return []string{"the pod's own initdata replaces all of the CcRuntime's, so the key broker must allow its digest, " + r.ownInitData.Digest}
}
