package machineconfig

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/placement"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/revision"
)

// Carrier describes this method to revision.Choose.
type Carrier struct{}

// Store implements revision.Carrier.
func (Carrier) Store() revision.Store { return revision.MachineConfigStore }

// Build implements revision.Carrier.
func (Carrier) Build(f *fleet.Fleet, spec nodespec.Spec) (revision.Revision, error) {
	return revision.Build(spec, f.Installer(), "")
}

// Effect implements revision.Carrier. It leaves out what only containerd reads, so that an edit to that reboots nothing.
func (Carrier) Effect(spec nodespec.Spec) string {
	spec = spec.InNewestFormat()
	spec.NydusImage, spec.SkipNydus, spec.Classes = "", false, slices.Clone(spec.Classes)
	for i := range spec.Classes {
		spec.Classes[i].Snapshotter = ""
	}
	return spec.Revision()
}

// Recover implements revision.Carrier.
func (Carrier) Recover(f *fleet.Fleet, history revision.History) revision.History {
	history = withOurMachineConfigs(f, history)
	return withWhatOurNodesRun(f, history)
}

// stamp is the annotation by which a MachineConfig tells which publication wrote it.
type stamp struct {
	Version int    `json:"version"`
	Digest  string `json:"digest"`
	// ID is the revision's, unless that is the Digest.
	ID    string    `json:"id,omitempty"`
	Time  time.Time `json:"time,omitzero"`
	Roles []string  `json:"roles"`
}

const stampVersion = 1

func stampFor(p publication) stamp {
	s := stamp{Version: stampVersion, Digest: revision.ConfigDigest(*p.Config), Time: p.at, Roles: p.roles}
	if p.ID != s.Digest {
		s.ID = p.ID
	}
	return s
}

// stampOf returns false if the MachineConfig has no stamp, or was edited since it got it.
func stampOf(config *mcfgv1.MachineConfig) (stamp, bool) {
	var s stamp
	err := json.Unmarshal([]byte(config.Annotations[v1beta1.AnnotationPublication]), &s)
	return s, err == nil && s.Version == stampVersion && s.Digest == revision.ConfigDigest(config.Spec)
}

// withOurMachineConfigs adds what the MachineConfigs know and the history does not: it may
// be lost, restored from an older backup, or not written yet. This also adopts
// exported MachineConfigs that an admin has labelled as ours.
func withOurMachineConfigs(f *fleet.Fleet, history revision.History) revision.History {
	var configs []*mcfgv1.MachineConfig
	var roles []string
	for _, config := range fleet.Owned(f, f.MachineConfigs) {
		if role := config.Labels[names.RoleLabel]; config.Name == names.MachineConfig(role) {
			configs, roles = append(configs, config), append(roles, role)
		}
	}
	slices.Sort(roles)
	isLost := history.Find(history.Current).Config == nil
	for _, config := range configs {
		s, isStamped := stampOf(config)
		isNewer := isStamped && s.Time.After(history.Published)
		isAllWeHave := isLost && history.Published.IsZero()
		if !isNewer && !isAllWeHave {
			continue
		}
		found, err := revision.OfConfig(config.Spec, config.Annotations[v1beta1.AnnotationInstallerImage])
		if err != nil {
			continue
		}
		if isStamped && s.ID != "" {
			found.ID = s.ID
		}
		history = history.WithFound(found, false)
		history = history.Begin(history.Find(found.ID), fleet.Earliest(s.Time, f.Now))
		history.Roles, history.SelectorDigest = roles, placement.SelectorDigest(f.Runtime)
		if isStamped {
			history.Published = s.Time
			history.Roles = slices.DeleteFunc(s.Roles, func(role string) bool { return !slices.Contains(roles, role) })
		}
		// With no word of an edit, the roles are taken to be the spec's: choosing them anew could reboot nodes.
		if known := f.Runtime.Status.Placement; known != nil {
			history.SelectorDigest = known.Basis
		}
	}
	return history
}

// withWhatOurNodesRun counts the node specs on our nodes as ours, so that a lost history hides none of them.
// It also gives the history back a revision that some node proves, to roll back to.
func withWhatOurNodesRun(f *fleet.Fleet, history revision.History) revision.History {
	proved := map[string]bool{}
	for i := range f.Members {
		m := &f.Members[i]
		// Another CcRuntime's nodes, and nodes that we have yet to give anything, may have other people's.
		if !m.Owned || (m.Task == "" && m.Report == nil) {
			continue
		}
		running := f.Rendered[m.MCO.Current].Revision
		history = history.WithWritten(running)
		if !history.HasContentOf(running) && m.Report.ProvesItsRevision() && m.Report.Revision == running {
			proved[m.MCO.Current] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(proved)) {
		rendered := f.Rendered[name]
		if rendered.Spec == nil {
			continue
		}
		// It counts only if this operator makes the same files of it, or going back to it would reboot every node.
		found, err := revision.Build(*rendered.Spec, rendered.InstallerImage, rendered.PinnedPayload())
		if err == nil && rendered.Contains(publicationOf(found, nil, f.Now).content) {
			history = history.WithFound(found, true)
		}
	}
	return history
}
