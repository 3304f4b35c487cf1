package podrules

// AcceptLostWrites is the annotation by which a pod's author names the volumes whose writes may be lost. "true" names all.
const AcceptLostWrites = "ccruntime.confidentialcontainers.org/accept-lost-writes"

// mountedNames is the CEL for a list that has, for each container, the names of the volumes that it mounts in some way.
func mountedNames(condition string) string {
	return `$mounts.map(list, list.filter(m, ` + condition + `).map(m, m.name))`
}

// isAmong is true of a volume v that some container has in such a list.
func isAmong(lists string) string { return lists + `.exists(names, v.name in names)` }

// The variables go from volumes to short lists of names, and never from each mount to every other, to stay within the API server's cost limit.
var storageVariables = []Variable{
	{"mounts", `$containers.map(c, c.?volumeMounts.orValue([]))`},
	{"mounted", mountedNames(`true`)},
	{"written", mountedNames(`!m.?readOnly.orValue(false)`)},
	// A claim template takes the place of a volume with its name.
	{"volumes", `$spec.?volumes.orValue([]).filter(v, !(v.name in $claims)) +
		$claims.map(name, dyn({"name": dyn(name), "persistentVolumeClaim": dyn({})}))`},

	{"hostPaths", `$volumes.filter(v, has(v.hostPath) && ` + isAmong("$mounted") + `)`},
	{"kernelPaths", `$hostPaths.filter(v, v.hostPath.path.matches("^/+(proc|sys)(/|$)")).map(v, v.name)`},
	{"blockDevices", `$hostPaths.filter(v, v.hostPath.?type.orValue("") == "BlockDevice").map(v, v.name)`},
	{"devices", `$hostPaths.filter(v, !(v.name in $blockDevices) &&
		(v.hostPath.path.matches("^/+dev(/|$)") || v.hostPath.?type.orValue("") == "CharDevice")).map(v, v.name)`},
	{"sockets", `$hostPaths.filter(v, v.hostPath.?type.orValue("") == "Socket" || v.hostPath.path.matches("[.]sock(et)?$")).map(v, v.name) +
		$volumes.filter(v, v.?csi.driver.orValue("") == "csi.spiffe.io").map(v, v.name)`},
	{"notFiles", `$kernelPaths + $blockDevices + $devices + $sockets`},

	// Any kind of volume that we do not know is taken to outlive the pod.
	{"persistent", `$volumes.filter(v, !(v.name in $notFiles) && !v.exists(kind, kind in
		["emptyDir", "ephemeral", "configMap", "secret", "downwardAPI", "projected", "image", "gitRepo"]))`},
	{"writable", `$persistent.filter(v, !v.exists(kind, kind != "name" && v[kind].?readOnly.orValue(false)) && ` + isAmong("$written") + `).map(v, v.name)`},
	{"accepted", annotation(AcceptLostWrites) + `.split(",").map(name, name.trim())`},
	{"lost", `"true" in $accepted ? [] : $writable.filter(name, !(name in $accepted))`},
	{"copied", `$persistent.filter(v, !(v.name in $lost) && ` + isAmong("$mounted") + `).map(v, v.name)`},
	{"scratchClaims", `"true" in $accepted ? [] :
		$volumes.filter(v, has(v.ephemeral) && !(v.name in $accepted) && ` + isAmong("$written") + `).map(v, v.name)`},

	{"emptyDirs", `$volumes.filter(v, has(v.emptyDir))`},
	{"emptyDirNames", `$emptyDirs.map(v, v.name)`},
	{"mountedWhole", mountedNames(`!has(m.subPath) && !has(m.subPathExpr)`)},
	{"mountedInPart", mountedNames(`has(m.subPath) || has(m.subPathExpr)`)},
	// parts has, for each container, VOLUME/DIRECTORY for the first directory of each subPath.
	{"parts", `$mounts.map(list, list.filter(m, (has(m.subPath) || has(m.subPathExpr)) && m.name in $emptyDirNames).map(m,
		m.name + "/" + m.?subPath.or(m.?subPathExpr).value().split("/").filter(word, word != ".")[?0].orValue("")))`},
	{"partsOfTwo", `$parts.map(list, list.filter(part, !$parts.exists_one(other, part in other)).map(part, part.split("/")[0]))`},
	// The kubelet makes a subPath on the host. Containers see each other's only if the guest shares the host's files.
	{"sharedInPart", `$emptyDirs.filter(v, ` + isAmong("$mountedInPart") + ` &&
		(` + isAmong("$mountedWhole") + ` || $facts.sharesFiles != "yes" && ` + isAmong("$partsOfTwo") + `))`},
	{"split", `$sharedInPart.filter(v, has(v.emptyDir.medium) || $facts.emptyDir in ["guest", "block"]).map(v, v.name)`},
	{"perhapsSplit", `$sharedInPart.filter(v, !has(v.emptyDir.medium) && $facts.emptyDir == "unknown").map(v, v.name)`},

	{"limitedOnDisk", `$emptyDirs.filter(v, !has(v.emptyDir.medium) && has(v.emptyDir.sizeLimit))`},
	{"limited", `$limitedOnDisk.map(v, v.name)`},
	{"tightlyLimited", `$limitedOnDisk.filter(v, !quantity(v.emptyDir.sizeLimit).isGreaterThan(quantity("1Gi"))).map(v, v.name)`},

	{"mountedToPropagate", mountedNames(`m.?mountPropagation.orValue("None") != "None"`)},
	{"propagating", `$volumes.filter(v, !has(v.emptyDir) && ` + isAmong("$mountedToPropagate") + `).map(v, v.name)`},
	{"mountedOverProc", mountedNames(`m.?mountPath.orValue("").matches("^/+proc(/|$)") &&
		!m.mountPath.matches("^/proc/(cpuinfo|diskstats|meminfo|stat|swaps|uptime|loadavg|net/dev)$")`)},
	{"overProc", `$volumes.filter(v, ` + isAmong("$mountedOverProc") + `).map(v, v.name)`},
	{"withRawDevices", `$containers.filter(c, has(c.volumeDevices)).map(c, c.name)`},
}

const (
	keepWrites = `use a claim with volumeMode: Block in volumeDevices, or set readOnly: true, or name the volume in the annotation ` + AcceptLostWrites
	mountWhole = `mount the whole volume, or make one emptyDir for each directory`
)

var storageRules = []Rule{{
	Name: "lost-writes", Subject: "volumes", Answer: No,
	when:    `$facts.sharesFiles == "no" && size($lost) > 0`,
	refuses: `$facts.refusesLostWrites == "true"`,
	message: `writes to {$lost...} are lost, because {$className} gives its guest only a copy of a volume: ` + keepWrites,
}, {
	Name: "perhaps-lost-writes", Subject: "volumes", Answer: Unknown,
	when:    `$facts.sharesFiles == "unknown" && size($lost) > 0`,
	message: `writes to {$lost...} may be lost, because {$className} may give its guest only a copy of a volume: ` + keepWrites,
}, {
	Name: "copied-volumes", Subject: "volumes", Answer: Yes,
	when:    `$facts.sharesFiles == "no" && size($copied) > 0`,
	message: `each container gets a copy of {$copied...} when it starts. The copy takes the guest's memory, and does not follow later changes`,
}, {
	Name: "unused-scratch-claims", Subject: "volumes", Answer: No,
	when: `$facts.sharesFiles == "no" && size($scratchClaims) > 0`,
	message: `writes to {$scratchClaims...} fill the guest's memory and never reach the claim, because {$className} gives its guest only a copy of a volume:
		use an emptyDir, or volumeMode: Block in volumeDevices`,
}, {
	Name: "split-empty-dirs", Subject: "subPath", Answer: No,
	when:    `size($split) > 0`,
	message: `the emptyDir {$split...} lives in the guest and its subPath on the host, so the mounts do not see each other's files: ` + mountWhole,
}, {
	Name: "perhaps-split-empty-dirs", Subject: "subPath", Answer: Unknown,
	when: `size($perhapsSplit) > 0`,
	message: `before Kata 4.0 the emptyDir {$perhapsSplit...} lives in the guest and its subPath on the host, so the mounts do not see each other's files,
		and the release of {$className} is unknown: ` + mountWhole,
}, {
	Name: "tight-size-limits", Subject: "sizeLimit", Answer: Unknown,
	when: `$facts.emptyDir == "block" && size($tightlyLimited) > 0`,
	message: `the emptyDir {$tightlyLimited...} is a disk whose metadata takes about 0.08% of the node's filesystem, so the kubelet may evict the pod at once:
		set more than 1Gi, or medium: Memory`,
}, {
	Name: "unseen-size-limits", Subject: "sizeLimit", Answer: Yes,
	when:    `$facts.emptyDir == "guest" && size($limited) > 0`,
	message: `the emptyDir {$limited...} lives in the guest, where the kubelet may not see how full it is`,
}, {
	Name: "host-kernel-paths", Subject: "hostPath", Answer: No,
	when:    `size($kernelPaths) > 0`,
	message: `{$kernelPaths...} is under /proc or /sys, where a Kata pod sees the guest's kernel and not the node's: remove it, or use a class that is not Kata's`,
}, {
	Name: "host-devices", Subject: "hostPath", Answer: Unknown,
	when: `size($devices) > 0`,
	message: `{$devices...} gives the pod the guest's device, if it has one, and not the node's:
		for a disk set type: BlockDevice, and for other hardware use a VFIO device plugin`,
}, {
	Name: "host-sockets", Subject: "volumes", Answer: No,
	when:    `size($sockets) > 0`,
	message: `{$sockets...} holds a Unix socket of the node, which no process in a VM can connect to: reach that service over the network`,
}, {
	Name: "mount-propagation", Subject: "mountPropagation", Answer: No,
	when:    `size($propagating) > 0`,
	message: `mounts under {$propagating...} do not pass between the node and a VM: remove it, or use a class that is not Kata's`,
}, {
	Name: "mounts-over-proc", Subject: "mountPath", Answer: No,
	when:    `size($overProc) > 0`,
	message: `Kata's agent refuses to mount {$overProc...} under /proc: choose another path`,
}, {
	Name: "peer-pod-devices", Subject: "volumeDevices", Answer: No,
	when:    `$facts.sizing == "cloud" && size($withRawDevices) > 0`,
	message: `the VM of a peer pod runs elsewhere, so {$withRawDevices...} cannot have a disk of the node: use storage that it reaches over the network`,
}}
