package nodehost

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Model is a Host that keeps in memory what the installer would do, for tests
// with many nodes or with faults.
type Model struct {
	// NoKVM and TEEs, such as "tdx" and "sev-snp", describe the hardware.
	NoKVM bool
	TEEs  []string

	mu                sync.Mutex
	platform          Platform
	bootID, bootError string
	// carried is the MachineConfig's spec.
	carried, installed nodeSpec
	image              string
	// staged is behind the next handlers, unless it is zero. previous is the tree that was installed before.
	staged, previous tree
	// configured is what the runtime will offer after a restart, on a node with no MachineConfig.
	configured, offered []string
	restarts            int
	faults              map[Step]Result
	payloads            map[string]payloadFaults
	rejection           string
	rolledBack          string
	// undone lasts until the next boot or update.
	undone Undone
}

// tree is one revision's files.
type tree struct {
	spec nodeSpec
	// image is the payload, by digest, that they came from.
	image string
}

// treeOf returns the files that a handler runs, and its class.
func (m *Model) treeOf(handler string) (tree, string) {
	class, isNext := strings.CutSuffix(handler, NextSuffix)
	if isNext && m.staged.spec.revision != "" {
		return m.staged, class
	}
	return tree{m.installed, m.image}, class
}

// RevisionRunBy is that of the files which a handler runs.
func (m *Model) RevisionRunBy(handler string) (revision string) {
	m.with(func() {
		files, _ := m.treeOf(handler)
		revision = files.spec.revision
	})
	return revision
}

// ImageRunBy is the payload, by digest, of the files which a handler runs.
func (m *Model) ImageRunBy(handler string) (image string) {
	m.with(func() {
		files, _ := m.treeOf(handler)
		image = files.image
	})
	return image
}

// WipeRuntimeConfig does what a configuration manager might. It shows at the next restart.
func (m *Model) WipeRuntimeConfig() { m.with(func() { m.configured = nil }) }

// Restarts counts the installer's restarts of the runtime.
func (m *Model) Restarts() (count int) {
	m.with(func() { count = m.restarts })
	return count
}

// Image is the payload, by digest, that the installed files came from.
func (m *Model) Image() (image string) {
	m.with(func() { image = m.image })
	return image
}

// InitData is the text of the installed node spec's initdata, if it has any.
func (m *Model) InitData() (text string) {
	m.with(func() { text = m.installed.InitData })
	return text
}

func (m *Model) with(work func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	work()
}

// WriteFiles implements Host.
func (m *Model) WriteFiles(files map[string][]byte) error {
	m.with(func() { m.carried = parseSpec(files[NodeSpecPath]) })
	return nil
}

// PowerOn implements Host.
func (m *Model) PowerOn(platform Platform, bootID string) error {
	m.with(func() { m.platform, m.bootID, m.undone = platform, bootID, Undone{} })
	return nil
}

// RestartRuntime implements Host.
func (m *Model) RestartRuntime() error {
	m.with(m.loadHandlers)
	return nil
}

// loadHandlers drops a handler whose files are missing, as CRI-O does.
func (m *Model) loadHandlers() {
	named := m.configured
	if m.carried.revision != "" {
		named = m.carried.handlerNames()
	}
	m.offered = slices.DeleteFunc(slices.Clone(named), func(handler string) bool {
		class := strings.TrimSuffix(handler, NextSuffix)
		return !m.inPayload(m.installed, class) || m.payloads[m.installed.PayloadImage].lostClasses[class] != ""
	})
}

// Halt implements Host.
func (m *Model) Halt() { m.with(func() { m.offered = nil }) }

// Handlers implements Host.
func (m *Model) Handlers() (handlers []string) {
	m.with(func() { handlers = m.offered })
	return handlers
}

// Revision implements Host.
func (m *Model) Revision() (revision string) {
	m.with(func() { revision = m.installed.revision })
	return revision
}

// SetBootError implements Host.
func (m *Model) SetBootError(cause string) error {
	m.with(func() { m.bootError = cause })
	return nil
}

// RunInstaller implements Host.
func (m *Model) RunInstaller(_ context.Context, call Call) ([]byte, int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	spec := parseSpec(call.Spec)
	result, failed := m.faults[call.Action]
	if !failed {
		result = m.act(call, spec)
	}
	result.Version, result.Action, result.OK = 1, call.Action, result.Reason == ""
	result.Revision = cmp.Or(spec.revision, m.installed.revision)
	result.BootID, result.Runtime, result.Features = m.bootID, m.platform.Runtime, m.features()
	if call.Action == Verify {
		result.Undone = m.undone
	}
	text := m.installed.InitData
	if call.Action == Stage {
		text = spec.InitData
	}
	if text != "" {
		result.InitData = map[string]string{"digest": fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
	}
	if !result.OK && result.Classes == nil {
		result.Classes = m.offeredClasses()
	}
	encoded, err := json.Marshal(result)
	if err != nil || !result.OK {
		return encoded, 1
	}
	return encoded, 0
}

func (m *Model) act(call Call, spec nodeSpec) Result {
	if call.Spec != nil && len(spec.Classes) == 0 {
		return Result{Reason: "BadSpec", Message: "the node spec has no classes"}
	}
	switch call.Action {
	case Preflight:
		return m.preflight(spec)
	case Stage:
		return m.stage(call, spec)
	case Apply:
		return m.apply(call, spec)
	case Verify:
		return m.verify()
	default:
		return m.remove()
	}
}

func (m *Model) preflight(spec nodeSpec) Result {
	result := Result{Classes: m.judge(spec)}
	if !slices.ContainsFunc(result.Classes, func(class ClassResult) bool { return class.Ready }) {
		result.Reason, result.Message = "NoUsableClass", "no class can run here: "+result.Classes[0].Message
	}
	return result
}

// plan returns the tree that a call would make, and a result that has a reason if the installer would refuse.
func (m *Model) plan(call Call, spec nodeSpec) (tree, Result) {
	files := tree{spec, cmp.Or(m.keptImage(call, spec), call.Image)}
	isNew := m.installed.revision != spec.revision
	if refusal := m.payloads[spec.PayloadImage].refusal; refusal.Reason != "" && isNew {
		return files, refusal
	}
	if files.image == "" && spec.PayloadImage != "" {
		return files, Result{Reason: "NoPayload", Message: "the node lacks some of this spec's files, so it needs a payload"}
	}
	result := m.preflight(spec)
	for _, class := range result.Classes {
		isBroken := class.Reason == "NotInPayload" && slices.Contains(m.offered, class.Name)
		if isBroken && isNew && m.previous.spec.revision != spec.revision && result.Reason == "" {
			return files, Result{Reason: "BadSpec", Message: "this change would break class " + class.Name + ", which now works on the node: " + class.Message}
		}
	}
	if call.NoRestart {
		result.Reason, result.Message = "", ""
	}
	return files, result
}

// keptImage is empty unless the node has the files for a spec: in the spec's own tree, or in the running one.
func (m *Model) keptImage(call Call, spec nodeSpec) string {
	for _, kept := range []tree{{m.installed, m.image}, m.staged, m.previous} {
		if kept.spec.revision == spec.revision && (kept.spec.hasTree() || spec.revision == m.installed.revision) {
			return kept.image
		}
	}
	isNewClass := func(class nodeClass) bool { return !slices.Contains(m.installed.Classes, class) }
	sharesFiles := m.installed.hasTree() && m.installed.PayloadImage == spec.PayloadImage && !slices.ContainsFunc(spec.Classes, isNewClass)
	if sharesFiles && call.Image == "" {
		return m.image
	}
	return ""
}

func (m *Model) stage(call Call, spec nodeSpec) Result {
	if !m.installed.hasTree() {
		return Result{Reason: "NotInstalled", Message: "the node has no next handlers to stage a revision behind"}
	}
	files, result := m.plan(call, spec)
	switch {
	case result.Reason != "":
	case spec.revision == m.installed.revision:
		m.staged = tree{}
	default:
		m.staged = files
	}
	return result
}

// switchTo leaves the other trees alone if the revision is the installed one.
func (m *Model) switchTo(files tree) {
	if files.spec.revision != m.installed.revision {
		m.previous, m.staged = tree{m.installed, m.image}, tree{}
	}
	m.installed, m.image = files.spec, files.image
}

// changesHandlers reports whether a spec needs another configuration of the runtime. CRI-O's holds the default initdata.
func (m *Model) changesHandlers(spec nodeSpec) bool {
	if !slices.Equal(m.configured, spec.handlerNames()) {
		return true
	}
	if m.InitDataDelivery() == "cri-o" {
		return m.installed.InitData != spec.InitData
	}
	sameSnapshotter := func(a, b nodeClass) bool { return a.Snapshotter == b.Snapshotter }
	return m.installed.Debug != spec.Debug || !slices.EqualFunc(m.installed.Classes, spec.Classes, sameSnapshotter)
}

func (m *Model) apply(call Call, spec nodeSpec) Result {
	files, result := m.plan(call, spec)
	if result.Reason != "" {
		return result
	}
	if call.NoRestart {
		m.switchTo(files)
		return Result{Classes: result.Classes, Changed: true}
	}
	restart := m.changesHandlers(spec)
	result.Changed = restart || m.installed.revision != spec.revision
	if !result.Changed {
		return result
	}
	if attempt := spec.revision + call.Retry; attempt == m.rolledBack {
		return Result{Reason: "RolledBack", Message: "this spec was rolled back before: " + m.rejection}
	} else if m.rejection != "" {
		m.restarts, m.rolledBack = m.restarts+2, attempt
		return Result{Reason: "RolledBack", Message: "the runtime did not come back: " + m.rejection, Restarted: true}
	}
	m.switchTo(files)
	m.configured, m.rolledBack = spec.handlerNames(), ""
	result.Restarted = restart
	if restart {
		m.restarts++
		m.loadHandlers()
	}
	return result
}

func (m *Model) verify() Result {
	if m.installed.revision == "" || m.carried.revision != "" && m.carried.revision != m.installed.revision {
		return notInstalled(m.bootError)
	}
	result := m.preflight(m.installed)
	for i, class := range result.Classes {
		if class.Ready && !slices.Contains(m.offered, class.Name) {
			result.Reason, result.Message = "HandlerMissing", "the runtime does not offer "+class.Name
			result.Classes[i] = ClassResult{Name: class.Name, Reason: result.Reason, Message: result.Message}
		}
	}
	return result
}

func (m *Model) remove() Result {
	result := Result{Changed: m.installed.revision != "", Restarted: len(m.configured) > 0}
	m.installed, m.image, m.configured, m.rolledBack, m.bootError = nodeSpec{}, "", nil, "", ""
	m.staged, m.previous = tree{}, tree{}
	if result.Restarted {
		m.restarts++
		m.loadHandlers()
	}
	return result
}

func (m *Model) offeredClasses() []ClassResult {
	return slices.DeleteFunc(m.judge(m.installed), func(class ClassResult) bool { return !slices.Contains(m.offered, class.Name) })
}

func (m *Model) judge(spec nodeSpec) []ClassResult {
	var classes []ClassResult
	lost := m.payloads[spec.PayloadImage].lostClasses
	for _, name := range spec.classNames() {
		class := ClassResult{Name: name}
		switch tee, _ := needs(name); {
		case !m.inPayload(spec, name):
			class.Reason, class.Message = "NotInPayload", "the payload has no "+name+" for "+m.platform.Arch
		case lost[name] != "":
			class.Reason, class.Message = "NotInPayload", lost[name]
		case m.NoKVM && name != "kata-remote":
			class.Reason, class.Message = "NoKVM", "the host has no /dev/kvm"
		case tee != "" && !slices.Contains(m.TEEs, tee):
			class.Reason, class.Message = "NoTEE", "the host has no "+tee
		default:
			class.Ready, class.Annotations = true, []string{"enable_iommu", "virtio_fs_extra_args", "kernel_params"}
			if spec.InitData != "" && (tee != "" || strings.HasSuffix(name, "coco-dev")) {
				class.InitData = m.InitDataDelivery()
			}
		}
		classes = append(classes, class)
	}
	return classes
}

// InitDataDelivery says who gives initdata to a pod of the Go shim: CRI-O, or on containerd the pod itself.
func (m *Model) InitDataDelivery() string {
	return map[bool]string{true: "cri-o", false: "pod"}[strings.HasPrefix(m.platform.Runtime, "cri-o")]
}

// needs returns a confidential class's TEE, and the one architecture that has it.
func needs(class string) (tee, arch string) {
	switch class[strings.LastIndex(class, "-")+1:] {
	case "tdx":
		return "tdx", "amd64"
	case "snp":
		return "sev-snp", "amd64"
	case "sev":
		return "sev", "amd64"
	case "se":
		return "ibm-se", "s390x"
	}
	return "", ""
}

// shims are those that releases of kata-deploy have had. Each may also have a twin whose name ends in -runtime-rs.
var shims = strings.Fields(`clh clh-azure cloud-hypervisor dragonball fc openvmm-azure remote stratovirt
	qemu qemu-cca qemu-coco-dev qemu-se qemu-sev qemu-snp qemu-tdx
	qemu-nvidia-cpu qemu-nvidia-gpu qemu-nvidia-gpu-snp qemu-nvidia-gpu-tdx`)

// inPayload reports whether a spec lists a class, and the payload has its shim for this machine.
func (m *Model) inPayload(spec nodeSpec, class string) bool {
	at := slices.Index(spec.classNames(), class)
	if at < 0 {
		return false
	}
	shim := cmp.Or(spec.Classes[at].Shim, strings.TrimPrefix(class, "kata-"))
	_, arch := needs(class)
	isForThisMachine := arch == "" || arch == m.platform.Arch
	return isForThisMachine && slices.Contains(shims, strings.TrimSuffix(shim, "-runtime-rs"))
}

func (m *Model) features() map[string]string {
	answer := map[bool]string{true: "supported", false: "unsupported"}
	features := map[string]string{"kvm": answer[!m.NoKVM], "seccomp": answer[true], "selinux": answer[true], "apparmor": answer[false]}
	for _, tee := range []string{"tdx", "sev", "sev-snp", "sgx", "ibm-se"} {
		features[tee] = answer[slices.Contains(m.TEEs, tee)]
	}
	return features
}
