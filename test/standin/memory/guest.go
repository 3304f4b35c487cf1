package memory

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// BrokerRefusal is what a guest reports while the key broker refuses it.
const BrokerRefusal = "the guest says: 500 Internal Server Error: [CDH] [ERROR]: Get Resource failed"

const initDataAnnotation = "io.katacontainers.config.hypervisor.cc_init_data"

// CommandLine is the kernel's in a guest that boots from the payload with this digest.
func CommandLine(payload string) string { return "console=hvc0 payload=" + payload }

// runProbe plays `ccruntime-node probe` in a confidential guest.
func (w *podWork) runProbe(spec *corev1.Container) (string, int32) {
	_, payload, _ := strings.Cut(w.host.Model.Image(), "@")
	report, code := struct {
		Version     int    `json:"version"`
		CommandLine string `json:"commandLine"`
		Error       string `json:"error,omitempty"`
	}{Version: 1, CommandLine: CommandLine(payload)}, int32(0)
	hasInitData := w.pod.Annotations[initDataAnnotation] != "" || w.host.Model.InitDataDelivery() == "cri-o"
	fetches := slices.ContainsFunc(spec.Command, func(word string) bool { return strings.HasPrefix(word, "--resource") })
	if fetches && (w.host.BrokerRefuses || !hasInitData) {
		report.Error, code = BrokerRefusal, 3
	}
	message, err := json.Marshal(report)
	w.check(err)
	return string(message), code
}
