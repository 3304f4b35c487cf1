package rollout

import (
	"cmp"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/canary"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/custom"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/method/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/trial"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/wave"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Next plans the next move for a CcRuntime, which need not exist in the cluster yet.
func Next(cr *v1beta1.CcRuntime, cluster *fleet.Cluster) Plan {
	return NextWith(resolve.Resolve, cr, cluster)
}

// Preview is Next for someone who is about to apply a CcRuntime. It looks past the trial and the approval, to what the nodes then go through.
func Preview(cr *v1beta1.CcRuntime, cluster *fleet.Cluster) Plan {
	now := Next(cr, cluster)
	later := next(resolve.Resolve, cr, cluster, true)
	if now.Problem != nil && now.Problem.Reason != v1beta1.ReasonAwaitingApproval {
		later.Problem = cmp.Or(later.Problem, now.Problem)
	}
	isWaiting := now.Trial != nil && now.Trial.Revision != now.Revision
	later.AwaitsApproval = isWaiting && fleet.AwaitsApproval(cr, now.Trial.Revision)
	return later
}

// Resolver checks a CcRuntime and fills in one release's defaults.
type Resolver func(*v1beta1.CcRuntime) (resolve.Resolved, resolve.Findings)

// NextWith is Next under some release's defaults.
func NextWith(resolver Resolver, cr *v1beta1.CcRuntime, cluster *fleet.Cluster) Plan {
	return next(resolver, cr, cluster, false)
}

func next(resolver Resolver, cr *v1beta1.CcRuntime, cluster *fleet.Cluster, looksAhead bool) Plan {
	if cr.DeletionTimestamp != nil && !slices.ContainsFunc(cr.Finalizers, isOurFinalizer) {
		return Plan{Finished: true}
	}
	resolved, findings := resolver(cr)
	if cause := cluster.Unreadable[cr.Name]; cause != "" {
		findings = resolve.Findings{Errors: []resolve.Finding{{Field: "spec", Message: "cannot be read (" + cause + "); correct that value"}}}
	}
	f := fleet.New(cr, cluster, resolved, placement.Select(cr, cluster))
	f.LooksAhead = looksAhead
	plan := propose(f, findings.Errors)
	plan.Decided = decided(f, plan)
	plan.Warnings = slices.Concat(texts(findings.Warnings), plan.Warnings, sandboxedWarnings(f))
	plan = withPodPolicy(f, plan)
	plan = withCiliumWarning(f, plan)
	plan = withPoolPause(f, plan)
	plan = withScheduling(f, plan)
	plan = withSuspension(f, plan)
	plan = withLifecycle(f, plan)
	plan = withPreparation(f, plan)
	plan = withFailedWrites(f, plan)
	return withRecheck(f, plan)
}

// propose runs the install method, unless something keeps it from the nodes.
func propose(f *fleet.Fleet, invalid []resolve.Finding) Plan {
	how, problem := chooseMethod(f, invalid)
	if problem != nil {
		return frozen(f, problem)
	}
	var warnings []string
	if how != byPayload && !f.Deleting {
		warnings = texts(resolve.AutoWarnings(f.Runtime, how.installMethod()))
		if keepsDaemonSets(f) {
			warnings = append(warnings, keptDaemonSetsWarning)
		}
	}
	if steps, waiting := retireArchivedPods(f); waiting != nil {
		proposal := fleet.Proposal{Writes: fleet.Writes{Steps: steps}, Waiting: waiting, Warnings: warnings}
		return Plan{Proposal: proposal, Method: how.installMethod(), Resolved: f.Resolved, Frozen: true}
	}
	if how != byMachineConfig && !f.LooksAhead && installedMethod(f, how) == byMachineConfig {
		return withdrawal(f)
	}

	plan, f := how.run(f)
	plan.Method = how.installMethod()
	if plan.Frozen {
		plan.Warnings = warnings
		return plan
	}
	plan.Proposal = explainFailure(f, plan.Proposal)
	plan.Proposal = withKataLogs(f, plan.Proposal)
	plan.Warnings = slices.Concat(warnings, plan.Warnings)
	plan.Nodes = withOfflineAdvice(f, plan.Nodes)
	plan.Nodes = withAdaptorAdvice(f, plan.Nodes)
	if how != byMachineConfig {
		plan.Steps = append(plan.Steps, machineconfig.Leftovers(f)...)
	}
	if f.Deleting && how != byPayload {
		// A custom payload may have got no further than its binding.
		plan.Steps = append(plan.Steps, custom.Unbind(f)...)
	}
	plan.Proposal = withBackOff(f, plan.Proposal)
	plan = withNoNodesExplained(f, plan)
	plan.Template = nodeTemplate(f, plan)
	plan.Proposal = withRuntimeClasses(f, plan.Proposal, how == byPayload)
	plan.Proposal = withFeatureRule(f, plan.Proposal)
	return plan
}

// run takes a method through its stages. It also returns the fleet with the classes of the revision that was chosen.
func (m method) run(f *fleet.Fleet) (Plan, *fleet.Fleet) {
	serving, choice, problem := m.choose(f)
	if problem != nil {
		return frozen(f, problem), f
	}
	tried := trial.Classify(serving, choice)
	choice.History = tried.History()
	classified, problem := m.classify(serving, choice, tried)
	if problem != nil {
		return frozen(f, problem), f
	}
	decision := wave.Admit(serving, classified.Demand())
	plan := Plan{Resolved: serving.Resolved, CanaryNode: decision.CanaryNode, NextWindow: decision.NextWindow}
	plan.Proposal = classified.Act(decision)
	plan.Proposal = tried.Amend(plan.Proposal)
	plan.Proposal = canary.WithObjects(serving, plan.Proposal)
	plan.Until = fleet.Earliest(plan.Until, decision.Until)
	if choice.Update != nil {
		plan.updateID = choice.Update.ID
	}
	return plan, serving
}

// withdrawal takes back what the MachineConfig method has made, as a deletion would, before another method begins.
func withdrawal(f *fleet.Fleet) Plan {
	leaving := *f
	leaving.Deleting = true
	plan, _ := byMachineConfig.run(&leaving)
	plan.Waiting = fleet.Noticef(v1beta1.ReasonRemoving, "taking back the objects of the MachineConfig method, which has changed no node")
	plan.Frozen = true
	return plan
}

// frozen is the plan for a CcRuntime that a problem stops. It only keeps the MCO from doing harm meanwhile.
func frozen(f *fleet.Fleet, problem *fleet.Notice) Plan {
	guards, steps := machineconfig.Protect(f)
	proposal := fleet.Proposal{Problem: problem, Writes: fleet.Writes{Guards: guards, Steps: steps}}
	return Plan{Proposal: proposal, Resolved: f.Resolved, Frozen: true}
}

// withSuspension drops every write but the guards while spec.suspend is set.
func withSuspension(f *fleet.Fleet, plan Plan) Plan {
	plan.Suspended = f.Suspended()
	if plan.Suspended {
		hasWrites := len(plan.Steps)+len(plan.Patches) > 0
		pending := hasWrites || plan.Waiting != nil || plan.AnyNode(func(n *fleet.Status) bool { return !n.IsInstalled() })
		if stopped := plan.Frozen && plan.Problem != nil; pending && !stopped {
			plan.Problem = fleet.Noticef(v1beta1.ReasonSuspended, "work is pending, but spec.suspend is set; unset it to go on")
		}
		plan.Steps, plan.Patches = nil, nil
	}
	plan.Steps, plan.Guards = slices.Concat(plan.Guards, plan.Steps), nil
	return plan
}

func withRecheck(f *fleet.Fleet, plan Plan) Plan {
	due := plan.Until
	if awaitsArchivedOperator(f, plan) {
		due = fleet.Earliest(due, f.Now.Add(archivedPoll))
	}
	for i := range plan.Nodes {
		if until := plan.Nodes[i].Until; !f.HasPassed(until) {
			due = fleet.Earliest(due, until)
		}
	}
	if !f.HasPassed(due) {
		plan.Recheck = due.Sub(f.Now)
	}
	return plan
}

func texts(findings []resolve.Finding) (lines []string) {
	for _, finding := range findings {
		lines = append(lines, finding.String())
	}
	return lines
}
