# Written by ccruntime protect, workload policy 1.
# Kata's agent serves the host's request only if the rule of that name holds. The pod is described at the end.
package agent_policy

import rego.v1

default AllowRequestsFailingPolicy := false
default SetPolicyRequest := false

# These cannot put anything into a container, or take anything out.
default CloseStdinRequest := true
default DestroySandboxRequest := true
default GetMetricsRequest := true
default GetOOMEventRequest := true
default GuestDetailsRequest := true
default ListInterfacesRequest := true
default ListRoutesRequest := true
default OnlineCPUMemRequest := true
default RemoveContainerRequest := true
default RemoveStaleVirtiofsShareMountsRequest := true
default SignalProcessRequest := true
default StartContainerRequest := true
default StatsContainerRequest := true
default TtyWinResizeRequest := true
default UpdateContainerRequest := true
default WaitProcessRequest := true

# These are allowed only by a rule below.
default AddARPNeighborsRequest := false
default CopyFileRequest := false
default CreateContainerRequest := false
default CreateSandboxRequest := false
default ExecProcessRequest := false
default GetDiagnosticDataRequest := false
default ReadStreamRequest := false
default UpdateInterfaceRequest := false
default UpdateRoutesRequest := false

# These never are, and neither is a request that has no rule.
default AddSwapPathRequest := false
default AddSwapRequest := false
default GetIPTablesRequest := false
default MemAgentCompactConfig := false
default MemAgentMemcgConfig := false
default MemHotplugByProbeRequest := false
default PauseContainerRequest := false
default PullImageRequest := false
default ReseedRandomDevRequest := false
default ResizeVolumeRequest := false
default ResumeContainerRequest := false
default SetGuestDateTimeRequest := false
default SetIPTablesRequest := false
default UpdateEphemeralMountsRequest := false
default VolumeStatsRequest := false
default WriteStreamRequest := false

# This hides the description's shape from a type checker, which would refuse the rules for what one pod lacks.
workload := object.get({"pod": policy_data}, "pod", {})

# A field that is not set may be absent, null or empty.
lacks(parent, key) if object.get(parent, key, null) in [null, [], {}, "", false]

items(parent, key) := parent[key] if {
	is_array(parent[key])
} else := []

entries(parent, key) := parent[key] if {
	is_object(parent[key])
} else := {}

all_match(pattern, texts) if {
	every text in texts { regex.match(pattern, text) }
}

# The agent keeps what an allowed request adds to data.pstate.
remember(key, value) := {"allowed": true, "ops": [{"op": "add", "path": concat("/", ["/pstate", key]), "value": value}]}

shared_folder := "/run/kata-containers/shared/containers/"

sandbox_shm := "/run/kata-containers/sandbox/shm"

memory_volumes := "/run/kata-containers/sandbox/ephemeral/"

# The host's logs, and a container's termination message.

ReadStreamRequest if workload.logs_are_public

GetDiagnosticDataRequest if workload.logs_are_public

# The sandbox. A second request would delete the containers' files.

CreateSandboxRequest := remember("sandbox", true) if {
	not data.pstate.sandbox
	lacks(input, "guest_hook_path")
	lacks(input, "kernel_modules")
	every storage in items(input, "storages") {
		is_tmpfs(storage, "shm")
		storage.mount_point == sandbox_shm
	}
}

is_tmpfs(storage, source) if {
	storage.driver == "ephemeral"
	storage.fstype == "tmpfs"
	storage.source == source
	lacks(storage, "driver_options")
	all_match(`^(noexec|nosuid|nodev|mode=1777|size=[0-9]+|fsgid=[0-9]+)$`, items(storage, "options"))
}

# The network. The secrets' API listens on loopback, so the host may not touch that.

is_loopback(address) if regex.match(`^(127\.|(0*:)+0*1(/|$)|::ffff:127\.)`, address)

UpdateInterfaceRequest if {
	link := input.interface
	not "lo" in [object.get(link, "name", ""), object.get(link, "device", "")]
	not regex.match(`^[0:]*$`, link.hwAddr)
	every address in items(link, "IPAddresses") { not is_loopback(address.address) }
}

UpdateRoutesRequest if {
	every route in items(entries(input, "routes"), "Routes") {
		route.device != "lo"
		every key in ["dest", "source", "gateway"] { not is_loopback(object.get(route, key, "")) }
	}
}

AddARPNeighborsRequest if {
	every neighbor in items(entries(input, "neighbors"), "ARPNeighbors") {
		neighbor.device != "lo"
		not is_loopback(neighbor.toIPAddress.address)
	}
}

# The files of volumes. Their content is the host's, but none may lead out of its volume.

CopyFileRequest if {
	input.file_type in ["Regular", "Directory"]
	count(shared_path) > 0
}

CopyFileRequest if {
	input.file_type == "Symlink"
	count(shared_path) > 1
	not startswith(input.symlink_target, "/")
	not ".." in split(input.symlink_target, "/")
}

shared_path := parts if {
	startswith(input.path, shared_folder)
	parts := [part | some part in split(trim_prefix(input.path, shared_folder), "/"); not part in ["", "."]]
	not ".." in parts
}

# The containers. An ID serves once, because a second container would get the first one's root filesystem.

CreateContainerRequest := remember(input.container_id, []) if {
	is_plain_container
	container_types(entries(input.OCI, "Annotations")) == {"sandbox"}
	container_types(pull_metadata) == {"sandbox"}
	image_storage.source == "pause"
	has_volumes([])
}

CreateContainerRequest := remember(input.container_id, matches) if {
	is_plain_container
	not "sandbox" in container_types(entries(input.OCI, "Annotations"))
	not "sandbox" in container_types(pull_metadata)
	matches := [index | some index, container in workload.containers; is_container(container)]
	count(matches) > 0
}

container_types(annotations) := {annotations[key] | some key in ["io.kubernetes.cri.container-type", "io.kubernetes.cri-o.ContainerType"]}

is_container(container) if {
	name := split(image_storage.source, "@")
	count(name) == 2
	name[1] in container.image_digests

	process := input.OCI.Process
	process.Args == container.args
	runs_as(process, container)
	is_object(process.Capabilities)
	object.get(process, "NoNewPrivileges", false) in {true, container.no_new_privileges}
	object.get(input.OCI.Root, "Readonly", false) in {true, container.read_only_root}
	object.get(input, "sandbox_pidns", false) == workload.shares_processes
	has_volumes(container.mounts)
}

# The guest pulls the source of this storage, whatever the annotations say.
image_storage := pulls[0] if {
	pulls := [storage | some storage in items(input, "storages"); storage.driver == "image_guest_pull"]
	count(pulls) == 1
}

pull_metadata := metadata if {
	count(image_storage.driver_options) == 1
	startswith(image_storage.driver_options[0], "image_guest_pull=")
	pull := json.unmarshal(trim_prefix(image_storage.driver_options[0], "image_guest_pull="))
	metadata := pull.metadata
	is_object(metadata)
}

is_plain_container if {
	regex.match(`^[0-9a-f]{64}$`, input.container_id)
	not data.pstate[input.container_id]
	root := concat("/", ["/run/kata-containers", input.container_id, "rootfs"])
	input.OCI.Root.Path == root
	image_storage.mount_point == root
	lacks(image_storage, "options")
	lacks(image_storage, "fs_group")

	every key in ["devices", "shared_mounts", "string_user"] { lacks(input, key) }
	every hooks in entries(input.OCI, "Hooks") { hooks in [null, []] }
	every key, _ in entries(input.OCI, "Annotations") { not startswith(key, "cdi.k8s.io/") }
	is_confined(input.OCI.Linux)

	# The agent gives the host the mount that this names.
	message_path := "/dev/termination-log"
	object.get(entries(input.OCI, "Annotations"), "io.kubernetes.container.terminationMessagePath", message_path) == message_path
}

is_confined(linux) if {
	every key in ["Devices", "Seccomp", "UIDMappings", "GIDMappings"] { lacks(linux, key) }
	object.get(linux, "RootfsPropagation", "") in ["", "private", "rprivate", "rslave"]
	regex.match(`^[a-z0-9_:,.]*$`, object.get(linux, "MountLabel", ""))
	all_match(`^/(proc|sys)(/[A-Za-z0-9_-]+)+$`, array.concat(items(linux, "MaskedPaths"), items(linux, "ReadonlyPaths")))
	every name, value in entries(linux, "Sysctl") { is_allowed_sysctl(name, value) }
	every namespace in items(linux, "Namespaces") { is_allowed_namespace(namespace) }
	"mount" in {namespace.Type | some namespace in linux.Namespaces}
}

is_allowed_sysctl(name, value) if workload.sysctls[name] == value

# The container runtimes set these by themselves.
is_allowed_sysctl(name, _) if name in ["net.ipv4.ip_unprivileged_port_start", "net.ipv4.ping_group_range"]

is_allowed_namespace(namespace) if {
	namespace.Type in ["mount", "ipc", "uts", "pid", "cgroup", "network"]
	lacks(namespace, "Path")
}

is_allowed_namespace(namespace) if {
	namespace.Type == "network"
	regex.match(`^(/var)?/run/netns/[a-z0-9-]+$`, namespace.Path)
}

# A process, whether it is a container's first or a probe.

ExecProcessRequest if {
	lacks(input, "string_user")
	some index in data.pstate[input.container_id]
	container := workload.containers[index]
	input.process.Args in container.commands
	runs_as(input.process, container)
}

runs_as(process, container) if {
	process.Cwd == container.directory
	lacks(process, "Terminal")
	process.User.UID == container.user
	process.User.GID == container.group
	every group in items(process.User, "AdditionalGids") { group in container.groups }
	capabilities := entries(process, "Capabilities")
	every kind, _ in capabilities {
		every capability in items(capabilities, kind) { capability in container.capabilities }
	}
	has_environment(items(process, "Env"), container)
}

has_environment(given, container) if {
	every variable in container.environment { last_named(given, split(variable, "=")[0]) == variable }
	every field in container.fields { last_named(given, field.name) }
	every variable in given { is_allowed_variable(variable, container) }
}

# CRI-O gives its own PATH and TERM before the container's. The agent keeps the last variable of each name.
last_named(given, name) := last if {
	prefix := concat("", [name, "="])
	named := [variable | some variable in given; startswith(variable, prefix)]
	last := named[count(named) - 1]
}

is_allowed_variable(variable, container) if variable in container.environment

is_allowed_variable(variable, container) if {
	some field in container.fields
	prefix := concat("", [field.name, "="])
	startswith(variable, prefix)
	regex.match(field_patterns[field.kind], trim_prefix(variable, prefix))
}

is_allowed_variable(variable, _) if {
	some pattern in runtime_variables
	regex.match(pattern, variable)
}

field_patterns := {"name": `^[a-z0-9][a-z0-9.-]*$`, "addresses": `^[0-9a-f.:,]*$`, "number": `^[0-9]+$`}

# The kubelet and the container runtimes add these.
runtime_variables := [
	`^HOSTNAME=[a-z0-9][a-z0-9.-]*$`,
	`^PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin$`,
	`^TERM=xterm$`,
	`^NSS_SDB_USE_CACHE=no$`,
	`^KUBERNETES_(SERVICE_HOST|PORT_[0-9]+_TCP_ADDR)=[0-9a-f.:]+$`,
	`^KUBERNETES_(SERVICE_PORT(_HTTPS)?|PORT_[0-9]+_TCP_PORT)=[0-9]+$`,
	`^KUBERNETES_PORT(_[0-9]+_TCP)?=tcp://[0-9a-f.:\[\]]+$`,
	`^KUBERNETES_PORT_[0-9]+_TCP_PROTO=tcp$`,
]

# The mounts. Any other could cover a program, or show another container's files.

has_volumes(volumes) if {
	mounts := items(input.OCI, "Mounts")
	destinations := {destination(mount) | some mount in mounts}
	count(destinations) == count(mounts)
	every volume in volumes { volume.path in destinations }
	every mount in mounts { is_allowed_mount(mount, volumes) }
	every storage in items(input, "storages") { is_allowed_storage(storage, volumes) }
}

destination(mount) := trim_right(mount.destination, "/")

is_allowed_storage(storage, _) if storage == image_storage

is_allowed_storage(storage, volumes) if {
	is_tmpfs(storage, "tmpfs")
	some volume in volumes
	storage.mount_point == concat("", [memory_volumes, volume.in_memory])
}

is_allowed_mount(mount, volumes) if {
	some volume in volumes
	volume.path == destination(mount)
	is_bound(mount)
	is_read_only(mount) == volume.read_only
	has_source(mount, volume)
}

is_allowed_mount(mount, volumes) if {
	not destination(mount) in {volume.path | some volume in volumes}
	is_usual_mount(mount)
}

has_source(mount, volume) if mount.source == concat("", [memory_volumes, volume.in_memory])

has_source(mount, volume) if {
	lacks(volume, "in_memory")
	is_copied(mount)
}

is_bound(mount) if {
	mount.type_ == "bind"
	all_match(`^(r?bind|r?private|ro|rw|nodev|nosuid|noexec)$`, items(mount, "options"))
}

is_read_only(mount) := true if {
	"ro" in items(mount, "options")
	not "rw" in items(mount, "options")
} else := false

# A copy is named after its container, a random number and its destination.
is_copied(mount) if {
	prefix := concat("", [shared_folder, input.container_id, "-"])
	startswith(mount.source, prefix)
	name := trim_prefix(mount.source, prefix)
	regex.match(`^[0-9a-f]{16}-`, name)
	parts := split(destination(mount), "/")
	substring(name, 17, -1) == parts[count(parts) - 1]
}

is_usual_mount(mount) if {
	[mount.type_, mount.source] in kernel_filesystems[destination(mount)]
	all_match(kernel_filesystem_options, items(mount, "options"))
	not is_writable_sys(mount)
}

is_usual_mount(mount) if {
	destination(mount) == "/dev/shm"
	mount.source == sandbox_shm
	is_bound(mount)
}

is_usual_mount(mount) if {
	destination(mount) in hosts_files
	is_bound(mount)
	is_copied(mount)
}

is_writable_sys(mount) if {
	startswith(mount.destination, "/sys")
	is_read_only(mount) == false
}

kernel_filesystems := {
	"/proc": [["proc", "proc"]],
	"/dev": [["tmpfs", "tmpfs"]],
	"/dev/pts": [["devpts", "devpts"]],
	"/dev/mqueue": [["mqueue", "mqueue"]],
	"/dev/shm": [["tmpfs", "shm"]],
	"/sys": [["sysfs", "sysfs"]],
	"/sys/fs/cgroup": [["cgroup", "cgroup"], ["cgroup2", "cgroup"]],
}

kernel_filesystem_options := `^(nosuid|noexec|nodev|ro|rw|relatime|strictatime|newinstance|nsdelegate|memory_recursiveprot|ptmxmode=0666|gid=5|mode=[0-7]+|size=[0-9]+k?)$`

# The kubelet and the container runtimes give a container these.
hosts_files := {
	"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/dev/termination-log",
	"/var/run/secrets/kubernetes.io/serviceaccount",
	"/etc/passwd", "/etc/group", "/run/.containerenv", "/run/secrets",
}

