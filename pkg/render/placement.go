package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

const selectorPath = "spec.ccNodeSelector"

// placement is where exported files go, judged from the selector alone.
type placement struct {
	role string
	// ownPool is set where the role's pool is exported too.
	ownPool bool
	// classNodes is the node selector of every RuntimeClass.
	classNodes map[string]string
}

// place chooses the role. It speaks only if the pool is part of the output.
func (j *job) place(explain bool) {
	spec := &j.cr.Spec
	labels, exact := asLabels(spec.CcNodeSelector)
	roles := rolesIn(labels)
	wholeRole := ""
	if exact && len(labels) == 1 && len(roles) == 1 {
		wholeRole = roles[0]
	}
	named := cmp.Or(j.options.Role, spec.OpenShift.Pool)
	switch {
	case named != "":
		j.placement.role = named
	case isEmpty(spec.CcNodeSelector):
		j.placement.role = names.Worker
	case wholeRole == names.Worker || wholeRole == names.Master:
		j.placement.role = wholeRole
	default:
		j.placement = placement{role: names.Pool(j.cr.Name), ownPool: true}
	}
	if _, legacy := labels[names.LegacyWorkerLabel]; legacy {
		j.warn(selectorPath, "OpenShift workers lack the label %s, so it selects none: "+
			"select %s instead, or run `oc label nodes -l %[2]s %[1]s=%[3]s`", names.LegacyWorkerLabel, names.WorkerLabel, labels[names.LegacyWorkerLabel])
	}
	if value := labels[names.WorkerLabel]; value != "" {
		j.warn(selectorPath, "on OpenShift workers %s is empty, not %q, so it selects none: give the value \"\"", names.WorkerLabel, value)
	}
	if !explain {
		return
	}
	if j.placement.ownPool {
		j.explainOwnPool(roles)
	} else {
		j.explainExistingPool(wholeRole)
	}
}

func (j *job) explainOwnPool(roles []string) {
	for _, role := range roles {
		switch role {
		case names.Worker:
		case names.Master:
			j.refuse(selectorPath, "picks among the control-plane nodes, which cannot leave the master pool: give --role master to install on them all")
		default:
			j.warn(selectorPath, "gets a new pool, but if a pool already has the %s nodes, then neither will manage them: "+
				"in that case set spec.openshift.pool to its name", role)
		}
	}
}

func (j *job) explainExistingPool(wholeRole string) {
	spec, role := &j.cr.Spec, j.placement.role
	named := j.options.Role != "" || spec.OpenShift.Pool != ""
	switch selector := spec.CcNodeSelector; {
	case selector == nil:
	case isEmpty(selector) && !named:
		j.warn(selectorPath, "selects every node, but these files reach only the workers: render again with --role master for the others")
	case !isEmpty(selector) && wholeRole != role:
		j.warn(selectorPath, "limits only the RuntimeClasses, because every node of pool %s gets the runtime and reboots: "+
			"see that it selects no node outside that pool", role)
	}
	if j.options.Role != "" && spec.OpenShift.Pool != "" && j.options.Role != spec.OpenShift.Pool {
		j.warn("spec.openshift.pool", "has no effect together with --role %s: remove one of the two", role)
	}
	if spec.Suspend {
		j.refuse("spec.suspend", "cannot hold back a MachineConfig in pool %s, which is not ours to pause: "+
			"remove it, and pause that pool if you want to wait", role)
	}
	// Resolve has said as much of a pool that the spec names.
	if spec.Rollout.MaxUnavailable != nil && spec.OpenShift.Pool == "" {
		j.warn("spec.rollout.maxUnavailable", "does not limit reboots in pool %s, which keeps its own limit: set spec.maxUnavailable on that pool", role)
	}
}

// selectClassNodes never lets a class select more nodes than have the runtime.
func (j *job) selectClassNodes() {
	selector := j.cr.Spec.CcNodeSelector
	labels, exact := asLabels(selector)
	switch {
	case isEmpty(selector):
		labels = map[string]string{names.NodeRolePrefix + j.placement.role: ""}
	case !exact:
		done := j.resolved.InstallDone
		labels[done.Key] = done.Value
		j.warn(selectorPath+".matchExpressions", "cannot go on a RuntimeClass, so the classes also need a label: "+
			"once the nodes are installed, run `oc label nodes -l '%s' %s=%s`", metav1.FormatLabelSelector(selector), done.Key, done.Value)
	}
	j.placement.classNodes = labels
	for _, class := range j.resolved.Classes {
		for key, value := range class.NodeSelector {
			if required, both := labels[key]; both && required != value {
				j.refuse("spec.config.runtimeClasses",
					"the nodeSelector of %s wants %s=%s where the nodes have %q: make them agree", class.Name, key, value, required)
			}
		}
	}
}

func isEmpty(selector *metav1.LabelSelector) bool {
	return selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

// asLabels returns the labels that a selector demands, and whether it demands nothing else.
func asLabels(selector *metav1.LabelSelector) (labels map[string]string, exact bool) {
	labels, exact = map[string]string{}, true
	if selector == nil {
		return labels, exact
	}
	maps.Copy(labels, selector.MatchLabels)
	for _, term := range selector.MatchExpressions {
		had, seen := labels[term.Key]
		wantsOneValue := term.Operator == metav1.LabelSelectorOpIn && len(term.Values) == 1
		switch {
		case wantsOneValue && (!seen || had == term.Values[0]):
			labels[term.Key] = term.Values[0]
		case term.Operator == metav1.LabelSelectorOpExists && seen:
		case term.Operator == metav1.LabelSelectorOpExists && isBuiltInRole(roleOf(term.Key)):
			// OpenShift leaves these labels empty.
			labels[term.Key] = ""
		default:
			exact = false
		}
	}
	return labels, exact
}

func isBuiltInRole(role string) bool { return role == names.Worker || role == names.Master }

// roleOf returns the pool that a node-role label stands for, or "" for another label.
func roleOf(key string) string {
	role, isRole := strings.CutPrefix(key, names.NodeRolePrefix)
	switch {
	case !isRole:
		return ""
	case role == "control-plane":
		return names.Master
	}
	return role
}

func rolesIn(labels map[string]string) []string {
	var roles []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if role := roleOf(key); role != "" && (labels[key] == "" || !isBuiltInRole(role)) {
			roles = append(roles, role)
		}
	}
	return roles
}

// narrowsWorkers reports whether a selector asks for more than a worker or control-plane label.
func narrowsWorkers(selector *metav1.LabelSelector) bool {
	labels, exact := asLabels(selector)
	for key := range labels {
		if key != names.LegacyWorkerLabel && !isBuiltInRole(roleOf(key)) {
			return true
		}
	}
	return !exact
}
