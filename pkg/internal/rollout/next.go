package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// carrier is who does the work on the nodes.
type carrier string

const (
	byMachineConfig carrier = "the MachineConfig method"
	byDaemonSet     carrier = "the DaemonSet method"
	byPayload       carrier = "a custom payload"
)

// planner holds one pass's inputs, and collects its plan.
type planner struct {
	cr       *v1beta1.CcRuntime
	cluster  *snapshot.Cluster
	owner    string
	deleting bool
	adopting bool
	resolved resolve.Resolved
	selector selector
	nodes    []*node
	pods     podIndex

	plan Plan
	// Steps run in the order of these lists, with the node patches between the last two.
	guards, writes, deletes []Step
}

// Next plans the next move for a CcRuntime, which need not exist in the cluster yet.
func Next(cr *v1beta1.CcRuntime, cluster *snapshot.Cluster) Plan {
	p := &planner{cr: cr, cluster: cluster, owner: names.Owner(cr.Name), deleting: cr.DeletionTimestamp != nil}
	if p.deleting && !slices.Contains(cr.Finalizers, v1beta1.Finalizer) && !slices.Contains(cr.Finalizers, archivedFinalizer) {
		return Plan{Finished: true}
	}
	resolved, findings := resolve.Resolve(cr)
	p.resolved, p.plan.Resolved = resolved, resolved
	for _, warning := range findings.Warnings {
		p.warn(warning.String())
	}
	p.adopting = p.wasArchivedOperators()

	how, problem := p.admit(findings.Errors)
	if problem != nil {
		p.plan.Problem, p.plan.Frozen = problem, true
		return p.plan
	}
	p.plan.Method = v1beta1.MethodDaemonSet
	if how == byMachineConfig {
		p.plan.Method = v1beta1.MethodMachineConfig
	}
	if how != byPayload && !p.deleting {
		for _, warning := range resolve.AutoWarnings(cr, p.plan.Method) {
			p.warn(warning.String())
		}
	}
	if waiting := p.retireArchivedPods(); waiting != nil {
		p.plan.Waiting, p.plan.Frozen = waiting, true
		return p.finish()
	}
	switch how {
	case byMachineConfig:
		p.planMachineConfigs()
	case byDaemonSet:
		p.planDaemonSets()
	case byPayload:
		p.planPayload()
	}
	if p.plan.Frozen {
		return p.plan
	}
	if p.deleting && how != byPayload {
		// A custom payload may have got no further than its binding.
		p.unbind()
	}
	if !p.deleting && p.plan.Problem == nil && !slices.ContainsFunc(p.nodes, func(n *node) bool { return n.selected }) {
		p.plan.Problem = p.noMatchingNodes()
	}
	p.planClasses(how == byPayload)
	return p.finish()
}

// admit picks the carrier, or says why nothing may be touched.
func (p *planner) admit(invalid []resolve.Finding) (carrier, *Notice) {
	if p.adopting && p.cluster.ArchivedAccount {
		return "", p.archivedOperatorPresent()
	}
	p.selector = selectorOf(p.cr, p.cluster)
	p.pods = indexPods(p.cluster.Pods, p.owner)
	p.nodes = p.readNodes()

	wanted, installed := p.wantedCarrier(), p.installedCarrier()
	// Our own installer needs nothing from the spec to undo its work.
	if p.deleting && installed != byPayload {
		return cmp.Or(installed, byDaemonSet), nil
	}
	if p.deleting && p.abandons("*") {
		return installed, nil
	}
	if len(invalid) > 0 {
		lines := make([]string, len(invalid))
		for i, finding := range invalid {
			lines[i] = finding.String()
		}
		return "", notice(v1beta1.ReasonInvalidSpec, "%s", strings.Join(lines, "; "))
	}
	if installed != "" && installed != wanted {
		return "", notice(v1beta1.ReasonMethodChangeRefused,
			"the nodes were installed by %s, and the spec now asks for %s. Nothing was changed. Undo the edit; to switch, then run `%s delete ccruntime %s`, wait for it to finish, and apply the new spec",
			installed, wanted, p.client(), p.cr.Name)
	}
	if p.deleting {
		return installed, nil
	}
	return wanted, cmp.Or(p.methodProblem(wanted), p.conflict())
}

func (p *planner) wantedCarrier() carrier {
	switch method := p.cr.Spec.InstallMethod; {
	case p.resolved.Custom:
		return byPayload
	case method == v1beta1.MethodMachineConfig, method != v1beta1.MethodDaemonSet && p.cluster.MachineConfigAPI:
		return byMachineConfig
	default:
		return byDaemonSet
	}
}

// installedCarrier goes by what exists, so a lost status changes nothing, and
// the method is free to change until a node may have been touched.
func (p *planner) installedCarrier() carrier {
	if p.configMap(recordName(p.owner)) != nil || len(p.ownedMachineConfigs()) > 0 {
		return byMachineConfig
	}
	for _, n := range p.nodes {
		switch {
		case n.Labels[p.stageLabel()] != "":
			return byPayload
		case n.owned && nodepod.ActionOf(n.task) == result.Verify:
			return byMachineConfig
		case n.owned && n.task != "":
			return byDaemonSet
		}
	}
	for _, stage := range stages {
		if p.daemonSet(nodepod.DaemonSetName(p.owner, string(stage))) != nil {
			return byPayload
		}
	}
	return ""
}

func (p *planner) methodProblem(wanted carrier) *Notice {
	if wanted == byMachineConfig && !p.cluster.MachineConfigAPI {
		return notice(v1beta1.ReasonMethodUnavailable,
			"spec.installMethod is MachineConfig, but this cluster does not serve that API; set it to Auto or DaemonSet")
	}
	if wanted != byDaemonSet {
		return nil
	}
	fields := resolve.MachineConfigFields(p.cr)
	if len(fields) == 0 {
		return nil
	}
	return notice(v1beta1.ReasonMethodUnavailable,
		"%s: only a MachineConfig can carry this, and this cluster does not serve that API; unset it", strings.Join(fields, ", "))
}

// finish puts the steps in order, between the finalizer's arrival and its departure.
func (p *planner) finish() Plan {
	p.adviseOffline()
	var patches []Step
	for _, n := range p.nodes {
		if step, changed := n.patch(); changed {
			patches = append(patches, step)
		}
		if n.state.Phase != "" {
			p.plan.Nodes = append(p.plan.Nodes, n.finalState())
		}
	}
	work := slices.Concat(p.writes, patches, p.deletes)
	if p.cr.Spec.Suspend && !p.deleting {
		if len(work) > 0 || p.plan.Waiting != nil || slices.ContainsFunc(p.plan.Nodes, func(n Node) bool { return n.Phase != Installed }) {
			p.plan.Problem = notice(v1beta1.ReasonSuspended, "work is pending, but spec.suspend is set; unset it to go on")
		}
		p.plan.Suspended, work = true, nil
	}
	p.plan.Steps = slices.Concat(p.claim(), p.guards, work)
	if p.deleting && len(p.plan.Steps) == 0 && len(p.plan.Nodes) == 0 && p.plan.Waiting == nil && p.plan.Problem == nil {
		released := p.cr.DeepCopy()
		released.Finalizers = slices.DeleteFunc(released.Finalizers, func(f string) bool { return f == v1beta1.Finalizer || f == archivedFinalizer })
		p.plan.Steps, p.plan.Finished = []Step{{p.cr, released}}, true
	}
	return p.plan
}

// claim adds our finalizer. One write also records a takeover and drops the
// archived operator's finalizer, which was the sign of it.
func (p *planner) claim() []Step {
	if p.deleting {
		return nil
	}
	claimed := p.cr.DeepCopy()
	claimed.Finalizers = slices.DeleteFunc(claimed.Finalizers, func(f string) bool { return f == archivedFinalizer })
	if !slices.Contains(claimed.Finalizers, v1beta1.Finalizer) {
		claimed.Finalizers = append(claimed.Finalizers, v1beta1.Finalizer)
	}
	if p.adopting {
		setAnnotation(claimed, v1beta1.AnnotationAdopt, "true")
	}
	if slices.Equal(claimed.Finalizers, p.cr.Finalizers) && claimed.Annotations[v1beta1.AnnotationAdopt] == p.cr.Annotations[v1beta1.AnnotationAdopt] {
		return nil
	}
	return []Step{{p.cr, claimed}}
}

// client is the program that this cluster's admin has, for advice that can be pasted.
func (p *planner) client() string {
	if p.cluster.MachineConfigAPI {
		return "oc"
	}
	return "kubectl"
}

// annotateCommand sets one of the CcRuntime's annotations.
func (p *planner) annotateCommand(key, value string) string {
	return "`" + p.client() + " annotate ccruntime " + p.cr.Name + " " + key + "=" + value + " --overwrite`"
}

func (p *planner) warn(message string) { p.plan.Warnings = append(p.plan.Warnings, message) }

// elapsed reports whether a time has passed, and if not, asks for a pass when it has.
func (p *planner) elapsed(deadline time.Time) bool {
	left := deadline.Sub(p.cluster.Now)
	if left > 0 && (p.plan.Recheck == 0 || left < p.plan.Recheck) {
		p.plan.Recheck = left
	}
	return left <= 0
}

// maxUnavailable is the size of a wave.
func (p *planner) maxUnavailable(fallback int) int {
	limit := p.cr.Spec.Rollout.MaxUnavailable
	if limit == nil {
		return fallback
	}
	total := 0
	for _, n := range p.nodes {
		if n.selected {
			total++
		}
	}
	size, err := intstr.GetScaledValueFromIntOrPercent(limit, total, false)
	if err != nil {
		return 1
	}
	return max(size, 1)
}

func (p *planner) abandons(node string) bool {
	for entry := range strings.SplitSeq(p.cr.Annotations[v1beta1.AnnotationAbandon], ",") {
		if entry = strings.TrimSpace(entry); entry == "*" || entry == node {
			return true
		}
	}
	return false
}
