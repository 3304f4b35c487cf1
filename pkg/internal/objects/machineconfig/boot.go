package machineconfig

import (
	"maps"
	"slices"

	"github.com/ccruntime/ccruntime/machineconfigs"
)

const (
	installUnit = "ccruntime-install.service"
	updateUnit  = "ccruntime-update.service"
)

// Boot is the text of the script and the units, which differ between releases and not between specs.
type Boot struct {
	Script, InstallService, RetryService, RetryTimer string
	// UpdateService is empty for a release that could update a node only by rebooting it.
	UpdateService string
}

// CurrentBoot is this release's.
var CurrentBoot = Boot{
	machineconfigs.BootScript, machineconfigs.InstallService, machineconfigs.RetryService, machineconfigs.RetryTimer, machineconfigs.UpdateService,
}

// unitTexts holds the fields by their units' names.
func (b *Boot) unitTexts() map[string]*string {
	return map[string]*string{
		installUnit: &b.InstallService, "ccruntime-retry.service": &b.RetryService, "ccruntime-retry.timer": &b.RetryTimer, updateUnit: &b.UpdateService,
	}
}

func (b *Boot) units() (units []butaneUnit) {
	texts := b.unitTexts()
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if *texts[name] != "" {
			units = append(units, butaneUnit{Name: name, Enabled: name == installUnit, Contents: *texts[name]})
		}
	}
	return units
}
