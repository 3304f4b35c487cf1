package installer

import (
	"path"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

const (
	guardNote    = "# Managed by ccruntime. It exists only while the container runtime is being changed.\n"
	guardPurpose = "ccruntime: finish or roll back a change that a reboot interrupted"

	guardUnit     = unitDir + "/ccruntime-recover.service"
	guardUnitText = guardNote + `[Unit]
Description=` + guardPurpose + `

[Service]
ExecStart=` + hostpath.Installer + ` ` + FinishCommand + `
`

	guardScript = "/etc/init.d/ccruntime-recover"
	// It goes last and into the background, as OpenRC cannot restart a service that it is still
	// starting. The shell must expand the *.
	guardScriptText = "#!/sbin/openrc-run\n" + guardNote + `description="` + guardPurpose + `"
command=` + hostpath.Installer + `
command_args=` + FinishCommand + `
command_background=yes
pidfile=/run/ccruntime-recover.pid

depend() {
	after *
}
`
)

// guardFor returns a boot service that resumes the transaction. A node that loses
// power with a bad configuration has no runtime to start our pod.
func guardFor(tx *transaction) []edit {
	if tx.Service == nil || !tx.editsRuntime() {
		return nil
	}
	if tx.Service.Init == distro.OpenRC {
		return enabled(guardScript, &content{Data: []byte(guardScriptText), Mode: 0o755}, "/etc/runlevels/default")
	}
	return enabled(guardUnit, text([]byte(guardUnitText)), unitDir+"/multi-user.target.wants")
}

// enabled writes a service's file, and links to it from the directory that a boot starts.
func enabled(name string, service *content, bootDir string) []edit {
	return []edit{{Path: name, After: service}, {Path: path.Join(bootDir, path.Base(name)), After: &content{Link: name}}}
}
