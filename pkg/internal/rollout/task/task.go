// Package task plans runs of our own installer, for both methods that use it:
// their DaemonSets, the results that come back, and the node labels that follow.
package task

import (
	"maps"
	"slices"
	"time"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// Task is a nodepod.Task with its ID and its label worked out once.
type Task struct {
	nodepod.Task
	ID, Label string
	// DaemonSetName also names the task's ConfigMap.
	DaemonSetName string
	// Pin, unless it is empty, is the digest that new pods pull in place of the payload's tag. It is no part of the ID.
	Pin string
}

// New makes a task with the CcRuntime's settings. adjust, if not nil, adds what is particular to it.
func New(f *fleet.Fleet, action result.Action, adjust func(*nodepod.Task)) *Task {
	t := nodepod.Task{
		Settings: f.PodSettings(), Action: action,
		InstallerImage: f.Installer(),
		Retry:          f.Retry(),
		RestartTimeout: time.Duration(f.Runtime.Spec.Rollout.RestartTimeoutSeconds) * time.Second,
	}
	if adjust != nil {
		adjust(&t)
	}
	label := t.Label()
	id, _ := nodepod.SplitLabel(label)
	return &Task{Task: t, ID: id, Label: label, DaemonSetName: nodepod.DaemonSetName(f.Owner, label)}
}

// Labels are those of the task's forms: with the payload and, if it can do without, from a tree.
func (t *Task) Labels() []string {
	if !CanRunFromTree(t.Spec) {
		return []string{t.ID}
	}
	fromTree := t.Task
	fromTree.FromTree = true
	return []string{t.ID, fromTree.Label()}
}

// keep returns the steps that create or repair the task's ConfigMap and DaemonSet.
func (t *Task) keep(f *fleet.Fleet) (steps []fleet.Step) {
	if spec := t.ConfigMap(); spec != nil {
		steps = f.KeepConfigMap(spec)
	}
	return append(steps, f.KeepDaemonSet(*t.DaemonSet(t.Pin))...)
}

// InUse returns the names of the DaemonSets whose task a node has, or gets by one of the patches.
// An older task's DaemonSet stays as it is until its last node has moved on.
func InUse(f *fleet.Fleet, patches []fleet.NodePatch) map[string]bool {
	tasks := map[string]bool{}
	for i := range f.Members {
		tasks[f.Members[i].Task] = true
	}
	for _, patch := range patches {
		if id := patch.Labels[v1beta1.LabelTask]; id != nil {
			tasks[*id] = true
		}
	}
	inUse := map[string]bool{}
	for id := range tasks {
		inUse[nodepod.DaemonSetName(f.Owner, id)] = true
	}
	return inUse
}

// Workloads returns the writes that keep those of the tasks that are named in keep, and that delete
// every DaemonSet and ConfigMap that is not. Those that change no node are guards, which run under suspend too.
// The tasks of a trial are all kept.
func Workloads(f *fleet.Fleet, keep map[string]bool, tasks, ofTrial []*Task) (guards, steps []fleet.Step) {
	keep = maps.Clone(keep)
	for _, t := range ofTrial {
		keep[t.DaemonSetName] = true
	}
	var all []fleet.Step
	for _, t := range slices.Concat(tasks, ofTrial) {
		if keep[t.DaemonSetName] {
			all = append(all, t.keep(f)...)
		}
	}
	for _, step := range append(all, f.Prune(keep)...) {
		action := nodepod.ActionOf(step.Object().GetLabels()[v1beta1.LabelTask])
		isUnusedTask := action != "" && step.After == nil
		if action == result.Preflight || isUnusedTask {
			guards = append(guards, step)
		} else {
			steps = append(steps, step)
		}
	}
	return guards, steps
}
