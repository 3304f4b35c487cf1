package rollout

import (
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
)

var stages = []nodepod.Stage{nodepod.PreInstall, nodepod.Install, nodepod.Uninstall, nodepod.Cleanup, nodepod.PostUninstall}

// Values of a node's stage label. A node needs none for a first install without waves.
const (
	stageInstall = "install"
	// stageUpgrade also says that the node has an earlier install, whatever its labels.
	stageUpgrade = "upgrade"
	// stageStopping waits for the classes' pods and our own to go, and for the node's wave.
	stageStopping  = "stopping"
	stageUninstall = string(nodepod.Uninstall)
	stageCleanup   = string(nodepod.Cleanup)
	// stageStopped runs nothing, and lasts until the payload's pods have gone.
	stageStopped       = "stopped"
	stagePostUninstall = string(nodepod.PostUninstall)
)

var removalStages = []string{stageStopping, stageUninstall, stageCleanup, stageStopped, stagePostUninstall}

// payload plans a custom payload. Node affinity on the done labels orders the
// stages node by node, so an install costs the controller no write per node.
type payload struct {
	*planner
	nodepod.Payload
	label string
	// tasks holds the task label that each stage's pods should have.
	tasks map[nodepod.Stage]string
	// current is false until the DaemonSets in the cluster make such pods.
	current bool
	free    int
	failed  string
	// queue holds what to do to nodes that await their wave.
	queue []queued
}

type queued struct {
	node  *node
	admit func()
}

func (p *planner) stageLabel() string { return v1beta1.LabelPrefixStage + p.owner }

func (p *planner) planPayload() {
	c := &payload{
		planner: p, Payload: nodepod.Payload{Settings: p.podSettings(), Config: p.cr.Spec.Config, IdleImage: p.installerImage()},
		label: p.stageLabel(), tasks: map[nodepod.Stage]string{}, current: true, free: p.maxUnavailable(math.MaxInt),
	}
	for _, key := range p.cr.Spec.StartupTaints {
		c.Tolerations = append(slices.Clip(c.Tolerations), corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	keep := map[string]bool{}
	var sets []*appsv1.DaemonSet
	for _, stage := range stages {
		if !c.Has(stage) || !p.resolved.Custom || (p.deleting && !stage.Removes()) {
			continue
		}
		want := c.DaemonSet(stage, c.nodesOf(stage))
		have := p.daemonSet(want.Name)
		c.tasks[stage], keep[want.Name] = want.Labels[v1beta1.LabelTask], true
		c.current = c.current && have != nil && have.Labels[v1beta1.LabelTask] == c.tasks[stage]
		sets = append(sets, want)
	}

	known := c.knownNodes()
	for _, n := range p.nodes {
		c.planNode(n, known[n.Name])
	}
	c.admitWave()

	if p.deleting && !slices.ContainsFunc(p.nodes, func(n *node) bool { return n.Labels[c.label] != "" || n.state.Phase != "" }) {
		c.unbind()
		p.pruneWorkloads(nil)
		return
	}
	c.bind()
	for _, set := range sets {
		p.keepDaemonSet(set)
	}
	p.pruneWorkloads(keep)
}

func (c *payload) nodesOf(stage nodepod.Stage) []corev1.NodeSelectorTerm {
	if stage.Removes() {
		return require(linuxNodes(), in(c.label, string(stage)))
	}
	terms := require(c.selector.terms, notIn(c.label, removalStages...))
	if c.inWaves() {
		terms = require(terms, in(c.label, stageInstall, stageUpgrade), in(c.resolved.InstallDone.Key, c.resolved.InstallDone.Value))
	}
	if stage == nodepod.Install && c.Has(nodepod.PreInstall) {
		terms = require(terms, in(preInstallLabel, "done"), in(oldPreInstallLabel, "true"))
	}
	return terms
}

func (c *payload) inWaves() bool { return c.cr.Spec.Rollout.MaxUnavailable != nil }

// knownNodes were selected at the last pass. The status is the only record of
// that, as their labels are the payload's, and another payload may use the same.
func (c *payload) knownNodes() map[string]bool {
	status := c.cr.Status.InstallationStatus
	known := map[string]bool{}
	for _, name := range slices.Concat(status.Completed.CompletedNodesList, status.InProgress.BinariesInstallNodesList) {
		known[name] = true
	}
	for _, failed := range status.Failed.FailedNodesList {
		known[failed.Name] = true
	}
	return known
}

func (c *payload) planNode(n *node, known bool) {
	stage := n.Labels[c.label]
	wanted := n.selected && !c.deleting
	switch {
	case wanted && stage == stageStopping:
		// Selected again before anything was removed.
		n.setLabel(c.label, stageUpgrade)
		n.set(InProgress, v1beta1.ReasonInstalling, "the payload is installing")
	case slices.Contains(removalStages, stage):
		c.remove(n, stage)
	case wanted:
		c.install(n, stage)
	case stage != "" || ((known || n.selected) && (c.done(n) || preInstalled(n) || len(c.pods.byNode[n.Name]) > 0)):
		c.beginRemoval(n, stage)
	}
	if n.state.Phase == Blocked && !n.state.Leaving {
		n.state.Disruption = NoDisruption
	}
	if n.abandoned && n.state.Phase != Installed {
		n.state = Node{}
	}
}

func (c *payload) done(n *node) bool {
	return n.carriesLabel(c.resolved.InstallDone.Key, c.resolved.InstallDone.Value)
}

func preInstalled(n *node) bool {
	return n.carriesLabel(preInstallLabel, "done") || n.carriesLabel(oldPreInstallLabel, "true")
}

// stagePod returns a stage's pod on a node, and whether an edit has outdated it.
func (c *payload) stagePod(n *node, stage nodepod.Stage) (pod *corev1.Pod, outdated bool) {
	pod = c.pods.live(n.Name, nodepod.DaemonSetName(c.owner, string(stage)))
	return pod, pod != nil && c.tasks[stage] != "" && pod.Labels[v1beta1.LabelTask] != c.tasks[stage]
}

func (c *payload) install(n *node, stage string) {
	hook, hookOutdated := c.stagePod(n, nodepod.PreInstall)
	pod, podOutdated := c.stagePod(n, nodepod.Install)
	done, outdated := c.done(n), hookOutdated || podOutdated
	reinstall := func() {
		if done {
			n.setLabel(c.label, stageUpgrade)
		}
		n.dropLabels(c.resolved.InstallDone.Key)
		if hookOutdated {
			n.dropLabels(preInstallLabel, oldPreInstallLabel)
			c.discard(hook)
		}
		if pod != nil {
			c.discard(pod)
		}
		n.set(InProgress, v1beta1.ReasonInstalling, "the payload is installing")
	}
	blocked := c.untolerated(n)
	if !done || outdated {
		n.state.Disruption = Restart
	}
	switch {
	case done && !outdated:
		n.tell(Installed, Notice{})
		n.liftTaints(c.cr.Spec.StartupTaints)
		for _, class := range c.resolved.Classes {
			n.state.Classes = append(n.state.Classes, class.Name)
		}
	case !isLinux(n.Node):
		n.tell(Blocked, *c.ineligible(n))
	case blocked != nil && (outdated || (pod == nil && hook == nil)):
		n.tell(Blocked, *blocked)
	case !n.online:
		n.setOffline(Offline, "")
	case outdated && !c.current:
		n.set(InProgress, v1beta1.ReasonWaiting, "waiting for its wave")
	case outdated && done:
		c.queue = append(c.queue, queued{n, reinstall})
	case outdated:
		c.free--
		reinstall()
	case c.inWaves() && stage == "":
		c.queue = append(c.queue, queued{n, func() {
			n.setLabel(c.label, stageInstall)
			n.set(InProgress, v1beta1.ReasonInstalling, "the payload is installing")
		}})
	case c.Has(nodepod.PreInstall) && !preInstalled(n):
		c.await(n, nodepod.PreInstall, "set "+preInstallLabel+"=done")
	default:
		c.await(n, nodepod.Install, "set "+c.resolved.InstallDone.Key+"="+c.resolved.InstallDone.Value)
	}
}

// await follows a stage's pod until it reaches its goal, which is to label the node.
func (c *payload) await(n *node, stage nodepod.Stage, goal string) {
	c.free--
	pod, outdated := c.stagePod(n, stage)
	trouble := c.podTrouble(nodepod.DaemonSetName(c.owner, string(stage)), pod, c.pods.read(pod, n))
	reason := v1beta1.ReasonInstalling
	if n.state.Leaving {
		reason = v1beta1.ReasonRemoving
	}
	switch {
	case outdated && c.current:
		c.discard(pod)
		n.set(n.busy(), reason, "restarting the %s pod", stage)
	case trouble != nil:
		n.set(Failed, trouble.Reason, "%s: %s", stage, trouble.Message)
		if c.failed == "" {
			c.failed = n.Name
		}
	case pod != nil && c.elapsed(pod.CreationTimestamp.Add(rebootLimit)):
		n.set(Failed, v1beta1.ReasonPodFailed, "the %s pod did not %s within %s; see its logs in namespace %s", stage, goal, rebootLimit, c.Namespace)
	default:
		n.set(n.busy(), reason, "waiting for the %s pod to %s", stage, goal)
	}
}

func (c *payload) admitWave() {
	for _, next := range c.queue {
		switch n := next.node; {
		case c.inWaves() && c.failed != "":
			n.set(n.busy(), v1beta1.ReasonWaiting, "held back, because %s failed", c.failed)
		case c.free <= 0:
			n.set(n.busy(), v1beta1.ReasonWaiting, "waiting for its wave")
		default:
			c.free--
			next.admit()
		}
	}
}
