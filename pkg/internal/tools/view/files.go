package view

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	ignition "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/pmezard/go-difflib/difflib"
	"github.com/vincent-petithory/dataurl"
	"k8s.io/utils/ptr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/supportbundle"
)

// What is compared like a file, though it has no path on the node.
const (
	kernelArguments = "kernel arguments"
	extensions      = "extensions"
	nodeSpec        = "node spec"
)

// FileChange is a file that nodes gain, lose or get anew.
type FileChange struct {
	Verb string `json:"verb"`
	Path string `json:"path"`
	// Diff is a unified diff, without proxy passwords.
	Diff string `json:"diff"`
}

// tree holds files' content by path.
type tree map[string]string

// spec is the tree's node spec, or the zero value if it has none that can be read.
func (t tree) spec() nodespec.Spec {
	spec, _ := nodespec.Decode([]byte(cmp.Or(t[nodeSpec], t[hostpath.NodeSpec])))
	return spec
}

// nodeFiles returns what the nodes have, and what they would have. Both are empty if no MachineConfig changes.
func nodeFiles(cr *v1beta1.CcRuntime, plan rollout.Plan, cluster *fleet.Cluster) (before, after tree, err error) {
	before, after = tree{}, tree{}
	if plan.Method == v1beta1.MethodDaemonSet && !plan.Frozen && !plan.Resolved.Custom {
		if cr.DeletionTimestamp == nil {
			after[nodeSpec] = string(plan.Resolved.Spec.Encode())
		}
		return carriedSpec(cr.Status.Revision, cluster), after, nil
	}
	// Every role gets the same content, so one pair tells of them all.
	for _, step := range plan.Preview {
		if err := errors.Join(before.unpack(step.Before), after.unpack(step.After)); err != nil {
			return nil, nil, err
		}
	}
	return before, after, nil
}

// carriedSpec finds the node spec that the installer's pods were last given.
func carriedSpec(revision string, cluster *fleet.Cluster) tree {
	for _, configMap := range cluster.ConfigMaps {
		for _, content := range configMap.Data {
			if nodespec.RevisionOf([]byte(content)) == revision {
				return tree{nodeSpec: content}
			}
		}
	}
	return nil
}

// unpack adds what an object puts on a node, if it is a MachineConfig.
func (t tree) unpack(object fleet.Object) error {
	config, ok := object.(*mcfgv1.MachineConfig)
	if !ok {
		return nil
	}
	var content ignition.Config
	if raw := config.Spec.Config.Raw; len(raw) > 0 {
		if err := json.Unmarshal(raw, &content); err != nil {
			return fmt.Errorf("MachineConfig %s: %w", config.Name, err)
		}
	}
	for _, file := range content.Storage.Files {
		// We write neither kind; someone who edited the MachineConfig may have.
		t[file.Path] = "(compressed or remote)\n"
		url, err := dataurl.DecodeString(ptr.Deref(file.Contents.Source, "data:,"))
		if err == nil && ptr.Deref(file.Contents.Compression, "") == "" {
			t[file.Path] = string(url.Data)
		}
	}
	for _, unit := range content.Systemd.Units {
		t["/etc/systemd/system/"+unit.Name] = ptr.Deref(unit.Contents, "")
	}
	for name, words := range map[string][]string{kernelArguments: config.Spec.KernelArguments, extensions: config.Spec.Extensions} {
		if len(words) > 0 {
			t[name] = strings.Join(words, "\n") + "\n"
		}
	}
	return nil
}

func compare(before, after tree) ([]FileChange, error) {
	both := tree{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	changes := []FileChange{}
	for _, path := range slices.Sorted(maps.Keys(both)) {
		old, had := before[path]
		now, has := after[path]
		change := FileChange{Verb: "update", Path: path}
		diff := difflib.UnifiedDiff{A: lines(old), B: lines(now), FromFile: path, ToFile: path, Context: 3}
		switch {
		case !had:
			change.Verb, diff.FromFile = "create", "/dev/null"
		case !has:
			change.Verb, diff.ToFile = "delete", "/dev/null"
		case old == now:
			continue
		}
		text, err := difflib.GetUnifiedDiffString(diff)
		if err != nil {
			return nil, err
		}
		change.Diff = supportbundle.Credentials(text)
		changes = append(changes, change)
	}
	return changes, nil
}

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return difflib.SplitLines(strings.TrimSuffix(text, "\n"))
}
