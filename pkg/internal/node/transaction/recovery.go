package transaction

import (
	"path"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

const (
	recoveryNote    = hostpath.ManagedNote + " It exists only while the container runtime is being changed.\n"
	recoveryPurpose = "ccruntime: finish or roll back a change that a reboot interrupted"

	recoveryUnit     = hostpath.SystemdUnits + "/ccruntime-recover.service"
	recoveryUnitText = recoveryNote + `[Unit]
Description=` + recoveryPurpose + `

[Service]
ExecStart=` + hostpath.Installer + ` ` + FinishCommand + `
`

	recoveryScript = "/etc/init.d/ccruntime-recover"
	// It starts last and in the background, because OpenRC cannot restart a service that it is still
	// starting. The shell must expand the *.
	recoveryScriptText = "#!/sbin/openrc-run\n" + recoveryNote + `description="` + recoveryPurpose + `"
command=` + hostpath.Installer + `
command_args=` + FinishCommand + `
command_background=yes
pidfile=/run/ccruntime-recover.pid

depend() {
	after *
}
`
)

// RecoveryDir is where a service manager gets the recovery service.
func RecoveryDir(init distro.Init) string {
	if init == distro.OpenRC {
		return path.Dir(recoveryScript)
	}
	return path.Dir(recoveryUnit)
}

// recoveryService returns the files of a boot service that resumes the transaction.
// If a node loses power with a bad configuration, it has no runtime to start our pod.
func recoveryService(tx *Transaction) []Edit {
	if tx.Service == nil || !tx.EditsRuntime() {
		return nil
	}
	if tx.Service.Init == distro.OpenRC {
		return enabledService(recoveryScript, &Content{Data: []byte(recoveryScriptText), Mode: 0o755}, "/etc/runlevels/default")
	}
	return enabledService(recoveryUnit, Text([]byte(recoveryUnitText)), hostpath.SystemdUnits+"/multi-user.target.wants")
}

// enabledService returns a service's file, and the link in bootDir that starts it at boot.
func enabledService(name string, service *Content, bootDir string) []Edit {
	return []Edit{{Path: name, After: service}, {Path: path.Join(bootDir, path.Base(name)), After: &Content{Link: name}}}
}
