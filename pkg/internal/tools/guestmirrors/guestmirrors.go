// Package guestmirrors finds the mirrors that a cluster's nodes use and its guests would not. A guest that pulls its own images has only its initdata's.
package guestmirrors

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Gap is what a CcRuntime's guests lack.
type Gap struct {
	// Classes are those that pull in the guest. It is empty if Missing is.
	Classes []string
	Missing []v1beta1.ImageMirrors
	// TakesSetting is true if spec.attestation.images can close the gap, for some class.
	TakesSetting bool
}

// Find holds the nodes' mirrors against the CcRuntime's initdata.
func Find(cr *v1beta1.CcRuntime, nodes []v1beta1.ImageMirrors) (gap Gap) {
	resolved, _ := resolve.Resolve(cr)
	var known []string
	if resolved.Attestation != nil {
		var isComplete bool
		if known, isComplete = resolved.Attestation.InitData.Mirrored(); !isComplete {
			return Gap{}
		}
	}
	pulling := pullingClasses(resolved)
	gap.Missing = missing(nodes, known)
	if len(pulling) == 0 || len(gap.Missing) == 0 {
		return Gap{}
	}
	hasOwnInitData := cr.Spec.Attestation != nil && cr.Spec.Attestation.InitData != ""
	for _, class := range pulling {
		gap.Classes = append(gap.Classes, class.Name)
		gap.TakesSetting = gap.TakesSetting || class.Shim().IsConfidential() && !hasOwnInitData
	}
	return gap
}

func pullingClasses(resolved resolve.Resolved) []nodespec.Class {
	return slices.DeleteFunc(resolved.Spec.Classes, func(c nodespec.Class) bool { return !c.GuestPull && !c.ForceGuestPull })
}

// HasNone reports whether some class pulls in the guest, and the guest has no mirror at all.
func HasNone(cr *v1beta1.CcRuntime) bool {
	resolved, _ := resolve.Resolve(cr)
	if resolved.Attestation != nil {
		if known, isComplete := resolved.Attestation.InitData.Mirrored(); len(known) > 0 || !isComplete {
			return false
		}
	}
	return len(pullingClasses(resolved)) > 0
}

// missing has one entry for each source, in order.
func missing(nodes []v1beta1.ImageMirrors, known []string) (entries []v1beta1.ImageMirrors) {
	bySource := map[string][]string{}
	for _, entry := range nodes {
		isKnown := slices.ContainsFunc(known, func(prefix string) bool { return strings.HasPrefix(entry.Source+"/", prefix+"/") })
		for _, mirror := range entry.Mirrors {
			if !isKnown && !slices.Contains(bySource[entry.Source], mirror) {
				bySource[entry.Source] = append(bySource[entry.Source], mirror)
			}
		}
	}
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		entries = append(entries, v1beta1.ImageMirrors{Source: source, Mirrors: bySource[source]})
	}
	return entries
}

// Warning gives the setting, ready to paste. It is empty if there is no gap.
func (g Gap) Warning() string {
	if len(g.Missing) == 0 {
		return ""
	}
	fix := "Add them to [image.registry_config] in the cdh.toml of the pods' initdata"
	if g.TakesSetting {
		fix = "Add to spec.attestation.images.mirrors, which needs no key broker, and give the mirrors' CA in caBundle"
	}
	setting, _ := json.Marshal(g.Missing)
	return fmt.Sprintf("pods of %s pull their images in the guest, which does not use the cluster's mirrors. %s: %s", strings.Join(g.Classes, ", "), fix, setting)
}

// Close adds the missing mirrors to a CcRuntime, if it TakesSetting.
func (g Gap) Close(cr *v1beta1.CcRuntime) {
	if !g.TakesSetting {
		return
	}
	attestation := cmp.Or(cr.Spec.Attestation, &v1beta1.Attestation{})
	attestation.Images = cmp.Or(attestation.Images, &v1beta1.GuestImages{})
	attestation.Images.Mirrors = append(attestation.Images.Mirrors, g.Missing...)
	cr.Spec.Attestation = attestation
}
