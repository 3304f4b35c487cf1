package resolve

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// subIDUser owns the ranges that CRI-O draws on.
const subIDUser = "containers"

// openShiftWorkloads maps the workloads that OpenShift defines to their activation annotations.
var openShiftWorkloads = map[string]string{
	"openshift-builder": "io.openshift.builder",
	"management":        "target.workload.openshift.io/management",
}

// bootArguments decide what RHCOS boots.
var bootArguments = []string{"boot", "init", "ostree", "root", "systemd.unit"}

// stoppingArguments halt a boot at a prompt, or short of the network.
var stoppingArguments = []string{"rd.break", "rd.systemd.break", "systemd.break", "rd.systemd.unit", "rdinit", "emergency", "rescue", "rd.rescue", "single", "s", "S", "1", "systemd.confirm_spawn"}

// leastMemory is less than any node can run OpenShift in.
const leastMemory = 2 << 30

var memoryLimit = regexp.MustCompile(`^mem=(0[xX][0-9a-fA-F]+|[0-9]+)([KMGTkmgt]?)$`)

// leavesTooLittleMemory reads the argument mem as the kernel does.
func leavesTooLittleMemory(argument string) bool {
	match := memoryLimit.FindStringSubmatch(argument)
	if match == nil {
		return false
	}
	size, err := strconv.ParseUint(match[1], 0, 64)
	shift := map[string]int{"K": 10, "M": 20, "G": 30, "T": 40}[strings.ToUpper(match[2])]
	return err == nil && size < leastMemory>>shift
}

// fileContexts sorts by path, which puts a directory's rule before those for its contents.
func fileContexts(contexts []v1beta1.FileContext) []nodespec.FileContext {
	var sorted []nodespec.FileContext
	for _, context := range contexts {
		sorted = append(sorted, nodespec.FileContext(context))
	}
	slices.SortFunc(sorted, func(a, b nodespec.FileContext) int { return strings.Compare(a.Path, b.Path) })
	return sorted
}

// resolveKernelArguments keeps order and repeats, which matter to such as hugepagesz and hugepages.
func resolveKernelArguments(f *Findings, arguments []string) []string {
	for i, argument := range arguments {
		path := specPath.Child("openshift", "kernelArguments").Index(i)
		switch key, _, _ := strings.Cut(argument, "="); {
		case slices.Contains(bootArguments, key) || argument == "selinux=0":
			f.refuse(path, "%s could keep the nodes from booting: remove it", argument)
		case slices.Contains(stoppingArguments, key):
			f.warn(path, "%s stops a node's boot before the kubelet starts, and only its console can undo that: remove it", argument)
		case leavesTooLittleMemory(argument):
			f.warn(path, "%s leaves a node too little memory to boot, and only its console can undo that: remove it, or give gigabytes, as in mem=64G", argument)
		}
	}
	return slices.Clone(arguments)
}

func resolveWorkloads(f *Findings, workloads []v1beta1.Workload) []nodespec.Workload {
	activates := map[string]string{}
	for name, annotation := range openShiftWorkloads {
		activates[annotation] = name
	}
	var sorted []nodespec.Workload
	for i, workload := range workloads {
		path := specPath.Child("crio", "workloads").Index(i)
		if _, taken := openShiftWorkloads[workload.Name]; taken {
			f.refuse(path.Child("name"), "%s would replace OpenShift's own workload: choose another name", workload.Name)
		}
		activation, activationPath := workload.ActivationAnnotation, path.Child("activationAnnotation")
		f.refuseEach(activationPath, activation, validation.IsQualifiedName(activation))
		if other, taken := activates[activation]; taken {
			f.refuse(activationPath, "%s also activates workload %s, and CRI-O would pick one of the two at random: choose another annotation", activation, other)
		}
		activates[activation] = workload.Name
		sorted = append(sorted, nodespec.Workload{
			Name: workload.Name, ActivationAnnotation: activation, AllowedAnnotations: sortedSet(workload.AllowedAnnotations),
		})
	}
	slices.SortFunc(sorted, func(a, b nodespec.Workload) int { return strings.Compare(a.Name, b.Name) })
	return sorted
}

func resolveSubIDs(f *Findings, ranges []v1beta1.SubIDRange) []nodespec.SubIDRange {
	var sorted []nodespec.SubIDRange
	var forCRIO int64
	for _, r := range ranges {
		user := cmp.Or(r.User, subIDUser)
		if user == subIDUser {
			forCRIO += r.Count
		}
		sorted = append(sorted, nodespec.SubIDRange{User: user, Start: r.Start, Count: r.Count})
	}
	const perPod = 65536
	path := specPath.Child("crio", "subIDs")
	switch {
	case len(ranges) == 0:
	case forCRIO == 0:
		f.refuse(path, "has no range for the user %s. CRI-O would add one to /etc/subuid, and the MCO would then degrade the node for good: add one, such as start 200000 and count 16000000", subIDUser)
	case forCRIO < perPod:
		f.warn(path, "replaces /etc/subuid and /etc/subgid, yet gives the user %s %d IDs, and CRI-O takes %d for a pod: add a range for that user", subIDUser, forCRIO, perPod)
	}
	slices.SortFunc(sorted, func(a, b nodespec.SubIDRange) int { return cmp.Compare(a.Start, b.Start) })
	return sorted
}
