// Package hostpath names the places that we use on a node, as the host sees them.
package hostpath

// Where the installer writes.
const (
	Kata         = "/opt/kata"
	StateDir     = "/var/lib/ccruntime"
	SystemdUnits = "/etc/systemd/system"
)

// ManagedNote is the first line of our files among the host's units and modules.
const ManagedNote = "# Managed by ccruntime."

// ArchivedOperator is where the archived operator put its own containerd and nydus.
const ArchivedOperator = "/opt/confidential-containers"

// Files that a MachineConfig owns. Without one, the installer writes the last two.
const (
	// NodeSpec exists exactly on nodes that have our MachineConfig.
	NodeSpec     = "/etc/ccruntime/nodespec.json"
	FileContexts = "/etc/ccruntime/file_contexts"
	CRIODropIn   = "/etc/crio/crio.conf.d/50-ccruntime.conf"
)

// Files that the boot script and the installer share.
const (
	// InstalledRevision holds the installed spec's revision and a newline. It is
	// absent while the files are incomplete.
	InstalledRevision = StateDir + "/revision"
	// Installer is the copy of ccruntime-node that apply leaves, labelled bin_t.
	Installer = StateDir + "/bin/ccruntime-node"
	// BootError holds the cause of the boot script's last failure, for verify to pass on.
	BootError = StateDir + "/boot-error"
	// Undone names the last revision with which CRI-O or the kubelet did not start, and says why.
	Undone = "/run/ccruntime-boot/undone"
	// CRIOFallback is a drop-in of CRI-O's unit. It exists while CRI-O runs without the MachineConfig's drop-in.
	CRIOFallback = "/run/systemd/system/crio.service.d/zz-ccruntime.conf"
)

// Where the programs are in our image.
const (
	ImageManager   = "/usr/bin/ccruntime"
	ImageInstaller = "/usr/bin/ccruntime-node"
)
