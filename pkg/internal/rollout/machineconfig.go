package rollout

import (
	"cmp"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/nodepod"
	"github.com/ccruntime/ccruntime/pkg/internal/snapshot"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// machineConfigs plans the MachineConfig method.
type machineConfigs struct {
	*planner
	pools    pools
	machines []*machine
	// ownRole names the pool that we may make, and its role; ownLabel puts a node in it.
	ownRole, ownLabel string

	// wanted is what the spec asks for. It becomes applied once preflight has
	// passed, and only applied is ever written to a MachineConfig.
	wanted, applied record
	// stale are our MachineConfigs whose role is no longer applied.
	stale []*mcfgv1.MachineConfig
	// configWrites bring the others in line with the applied record.
	configWrites []Step

	preflight, verify, remove task
	needsPreflight            bool
	containsMemo              map[[2]string]bool
}

// machine is a node as the MCO sees it.
type machine struct {
	*node
	// home is the node's pool if ours is left aside, and pool the one it is in.
	home, pool *pool
	rivals     []string
	member     bool
	// currentConfig and desiredConfig name rendered MachineConfigs.
	currentConfig, desiredConfig string

	// wanted is true if the node is selected and not blocked.
	wanted  bool
	blocked *Notice
	// checked is the node's preflight: passed, or why not yet.
	passed  bool
	checked *Node
	// holds is true while the node needs the config that it has, which is to go.
	holds bool
}

func (p *planner) planMachineConfigs() {
	m := &machineConfigs{planner: p, ownRole: names.Pool(p.cr.Name), containsMemo: map[[2]string]bool{}}
	m.ownLabel = names.NodeRolePrefix + m.ownRole
	m.pools = readPools(p.cluster.Pools, m.ownRole)
	m.readMachines()
	if problem := m.decide(); problem != nil {
		p.plan.Problem, p.plan.Frozen = problem, true
		return
	}
	m.outlook()
	for _, warning := range resolve.TagWarnings(resolve.NodeImages(&p.cr.Spec)) {
		p.warn(warning.String())
	}

	m.remove = p.newTask(result.Remove, nil)
	m.verify = m.verifyTask(m.wanted)
	m.preflight = p.newTask(result.Preflight, func(t *nodepod.Task) {
		t.Spec, t.Adopt = p.resolved.Spec, p.adopting
		t.InstallerImage = cmp.Or(m.wanted.InstallerImage, t.InstallerImage)
		t.Nodes = require(p.selector.terms, notIn(v1beta1.LabelTask, m.verify.id))
	})
	if m.mayApply() {
		m.applied = m.wanted
	}
	m.verify = m.verifyTask(m.applied)
	m.configWrites = m.configSteps(m.applied)
	m.stale = slices.DeleteFunc(p.ownedMachineConfigs(), func(config *mcfgv1.MachineConfig) bool {
		return slices.ContainsFunc(m.applied.Roles, func(role string) bool { return config.Name == names.MachineConfig(role) })
	})

	var retained []string
	for _, mc := range m.machines {
		switch {
		case mc.wanted:
			m.install(mc)
		case m.leave(mc):
			retained = append(retained, mc.Name)
		}
		if mc.abandoned && mc.state.Phase != Installed {
			mc.state, mc.holds = Node{}, false
		}
	}
	if len(retained) > 0 {
		p.warn("not selected, but given the MachineConfig by their pool; they offer no class, and keep the files until they leave it or the selector is edited: " + phrase.Some(retained))
	}
	p.plan.Placement = m.placement()
	m.keepObjects()
	tasks := []task{m.verify, m.remove}
	if m.needsPreflight {
		tasks = append(tasks, m.preflight)
	}
	p.keepTasks(tasks...)
}

func (m *machineConfigs) readMachines() {
	store := make([]machine, len(m.nodes))
	m.machines = make([]*machine, len(store))
	for i, n := range m.nodes {
		mc := &store[i]
		m.machines[i], mc.node = mc, n
		mc.home, mc.rivals = m.pools.home(n.Node)
		mc.pool, mc.member = mc.home, hasLabel(n.Node, m.ownLabel)
		if mc.member && mc.home.isWorker() {
			mc.pool = m.pools.own
		}
		mc.currentConfig, mc.desiredConfig = n.Annotations[snapshot.MCOCurrentConfig], n.Annotations[snapshot.MCODesiredConfig]
	}
}

// decide works out the applied and the wanted record.
func (m *machineConfigs) decide() (problem *Notice) {
	if m.applied, problem = m.readRecord(); problem != nil {
		return problem
	}
	m.wanted = m.applied
	m.wanted.Roles, m.wanted.Basis = m.place(), m.placementBasis()
	if m.deleting {
		return nil
	}
	if name := m.cr.Spec.OpenShift.Pool; name != "" && m.pools.byName[name] == nil {
		var known []string
		for _, existing := range m.pools.list {
			known = append(known, existing.Name)
		}
		return notice(v1beta1.ReasonPoolNotFound,
			"spec.openshift.pool: there is no MachineConfigPool %s to install on; name one of %s, or unset it", name, phrase.Some(known))
	}
	if problem := m.foreignObject(); problem != nil {
		return problem
	}

	if written, err := nodespec.Decode(m.applied.content.NodeSpec); err == nil && effectOnCRIO(written) == effectOnCRIO(m.resolved.Spec) {
		m.resolved.Spec, m.plan.Resolved.Spec = written, written
	}
	image := m.installerImage()
	config, err := machineconfig.Build(m.resolved.Spec, machineconfig.Options{Role: names.Worker, InstallerImage: image})
	var fresh record
	if err == nil {
		fresh, err = m.wanted.withConfig(config.Spec, image)
	}
	switch {
	case err != nil:
		return notice(v1beta1.ReasonInvalidSpec, "no MachineConfig can be made from the spec: %v", err)
	case fresh.digest == m.applied.digest:
	case fresh.content.Revision != m.applied.content.Revision, m.cr.Annotations[v1beta1.AnnotationUpdate] == fresh.digest:
		m.wanted = fresh
	default:
		m.plan.Update = notice(v1beta1.ReasonOperatorUpdated,
			"this operator would write a newer MachineConfig, which reboots each node once. It comes with the next change to the nodes, or now with %s",
			m.annotateCommand(v1beta1.AnnotationUpdate, fresh.digest))
	}
	return nil
}

// effectOnCRIO is a spec's revision less what only containerd reads, so that an edit to that reboots nothing.
func effectOnCRIO(spec nodespec.Spec) string {
	spec.SkipNydus, spec.Classes = false, slices.Clone(spec.Classes)
	for i := range spec.Classes {
		spec.Classes[i].Snapshotter = ""
	}
	return spec.Revision()
}

// foreignObject finds a MachineConfig or pool that has one of our names and is not ours.
func (m *machineConfigs) foreignObject() *Notice {
	for _, role := range m.wanted.Roles {
		if slices.Contains(m.applied.Roles, role) {
			continue
		}
		if config := find(m.cluster.MachineConfigs, names.MachineConfig(role)); config != nil && !m.owns(config) {
			return m.notOurs("MachineConfig", config)
		}
		if role == m.ownRole && m.pools.own != nil && !m.owns(m.pools.own) {
			return m.notOurs("MachineConfigPool", m.pools.own)
		}
	}
	return nil
}

func (m *machineConfigs) verifyTask(r record) task {
	return m.newTask(result.Verify, func(t *nodepod.Task) { t.Subject = r.digest })
}

// contains reports whether a rendered MachineConfig has all of a record's.
func (m *machineConfigs) contains(rendered string, r *record) bool {
	key := [2]string{rendered, r.digest}
	answer, known := m.containsMemo[key]
	if !known {
		answer = m.cluster.Rendered[rendered].Contains(r.content)
		m.containsMemo[key] = answer
	}
	return answer
}

// carries reports whether a rendered MachineConfig has any revision of ours.
func (m *machineConfigs) carries(rendered string) bool {
	revision := m.cluster.Rendered[rendered].Revision
	return revision != "" && slices.Contains(m.applied.History, revision)
}

func (m *machineConfigs) isCarrier(mc *machine) bool {
	return m.carries(mc.currentConfig) || m.carries(mc.desiredConfig)
}
