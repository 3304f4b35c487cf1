package probe

import (
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// The kubelet's signals for free space. Its containerfs signal follows one of these.
const (
	nodeSignal  = "nodefs.available"
	imageSignal = "imagefs.available"
)

// Threshold is the free space below which the kubelet evicts pods.
type Threshold struct {
	// Rule reads like nodefs.available<10%.
	Rule  string
	Bytes int64
	// Assumed is set if the kubelet's flags are unknown.
	Assumed bool
}

// EvictionThreshold returns the kubelet's highest threshold, hard or soft, for the filesystem that
// holds a path and has that size. It is zero if the kubelet does not watch that filesystem.
func EvictionThreshold(h *host.Host, node distro.Host, name string, size int64) (highest Threshold) {
	watched := map[string]string{nodeSignal: node.KubeletRoot, imageSignal: node.ImageRoot}
	for _, rules := range evictionRules(h, node) {
		for _, signal := range slices.Sorted(maps.Keys(watched)) {
			if bytes := thresholdBytes(rules[signal], size); bytes > highest.Bytes && distro.Root(h.Root()).SameFilesystem(name, watched[signal]) {
				highest = Threshold{signal + "<" + rules[signal], bytes, node.KubeletArgs == nil}
			}
		}
	}
	return highest
}

// evictionRules returns the hard and the soft thresholds, by signal.
func evictionRules(h *host.Host, node distro.Host) [2]map[string]string {
	args := node.KubeletArgs
	if _, named := flag(args, "config"); !named && node.Layout != distro.GoTemplate && h.Exists(kubeadmConfig) {
		args = append([]string{"--config=" + kubeadmConfig}, args...)
	}
	if _, named := flag(args, "config-dir"); !named && node.Layout == distro.GoTemplate {
		args = append([]string{"--config-dir=" + path.Join(path.Dir(node.Config), "../kubelet.conf.d")}, args...)
	}
	config, _ := readKubeletConfig(h, args) // The defaults stand in for a file that cannot be read.
	hard, soft := overriddenBy(args, "eviction-hard", config.EvictionHard), overriddenBy(args, "eviction-soft", config.EvictionSoft)
	defaults := map[string]string{nodeSignal: "10%", imageSignal: "15%"}
	if node.Layout == distro.GoTemplate {
		defaults = map[string]string{nodeSignal: "5%", imageSignal: "5%"}
	}
	if hard == nil || config.MergeEvictionDefaults {
		maps.Copy(defaults, hard)
		hard = defaults
	}
	return [2]map[string]string{hard, soft}
}

const kubeadmConfig = "/var/lib/kubelet/config.yaml"

// overriddenBy reads a flag such as --eviction-hard=nodefs.available<10%, which replaces all the file's rules.
func overriddenBy(args []string, name string, fromFile map[string]string) map[string]string {
	list, found := flag(args, name)
	if !found {
		return fromFile
	}
	rules := map[string]string{}
	for rule := range strings.SplitSeq(list, ",") {
		signal, value, _ := strings.Cut(rule, "<")
		rules[strings.TrimSpace(signal)] = strings.TrimSpace(value)
	}
	return rules
}

// thresholdBytes is zero for a value that the kubelet would not start with, and for 100%, which turns a rule off.
func thresholdBytes(value string, size int64) int64 {
	if number, isShare := strings.CutSuffix(value, "%"); isShare {
		if percent, err := strconv.ParseFloat(number, 64); err == nil && percent < 100 {
			return int64(math.Ceil(float64(size) * percent / 100))
		}
		return 0
	}
	quantity, _ := resource.ParseQuantity(value)
	return quantity.Value()
}
