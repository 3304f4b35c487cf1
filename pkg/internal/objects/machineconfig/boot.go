package machineconfig

import "github.com/ccruntime/ccruntime/machineconfigs"

const updateUnit = "ccruntime-update.service"

// units are the same for every spec.
var units = []butaneUnit{
	{Name: "ccruntime-install.service", Enabled: true, Contents: machineconfigs.InstallService},
	{Name: "ccruntime-watch.service", Enabled: true, Contents: machineconfigs.WatchService},
	{Name: "ccruntime-retry.service", Contents: machineconfigs.RetryService},
	{Name: "ccruntime-retry.timer", Contents: machineconfigs.RetryTimer},
	{Name: updateUnit, Contents: machineconfigs.UpdateService},
}
