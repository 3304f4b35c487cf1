// Package machineconfigs holds the fixed files that a MachineConfig puts on a
// node. It is not public API.
//
// A change to them may reboot the nodes whose admin accepts the update.
package machineconfigs

import _ "embed"

// The boot script and the units that run it.
var (
	//go:embed node/boot.sh
	BootScript string
	//go:embed node/ccruntime-install.service
	InstallService string
	//go:embed node/ccruntime-watch.service
	WatchService string
	//go:embed node/ccruntime-retry.service
	RetryService string
	//go:embed node/ccruntime-retry.timer
	RetryTimer string
	//go:embed node/ccruntime-update.service
	UpdateService string
)
