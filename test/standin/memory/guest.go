package memory

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// BrokerRefusal is what a guest reports while the key broker refuses it.
const BrokerRefusal = "the guest says: 500 Internal Server Error: [CDH] [ERROR]: Get Resource failed"

const initDataAnnotation = "io.katacontainers.config.hypervisor.cc_init_data"

// CommandLine is the kernel's in a guest that boots from the payload with this digest.
func CommandLine(payload string) string { return "console=hvc0 payload=" + payload }

// runProbe plays `ccruntime-node probe` in a confidential guest.
func (w *podWork) runProbe(spec *corev1.Container) (string, int32) {
	_, payload, _ := strings.Cut(w.host.Model.ImageRunBy(w.run.Handler), "@")
	report, code := struct {
		Version     int    `json:"version"`
		CommandLine string `json:"commandLine"`
		Error       string `json:"error,omitempty"`
	}{Version: 1, CommandLine: CommandLine(payload)}, int32(0)
	broker := w.brokerIn(w.initData())
	isRefused := broker == "" || w.host.BrokerRefuses || slices.Contains(w.RefusingBrokers, broker)
	fetches := slices.ContainsFunc(spec.Command, func(word string) bool { return strings.HasPrefix(word, "--resource") })
	if fetches && isRefused {
		report.Error, code = BrokerRefusal, 3
	}
	message, err := json.Marshal(report)
	w.check(err)
	return string(message), code
}

// initData is the text that the pod's guest boots with. The pod's own annotation wins over the default that CRI-O adds.
func (w *podWork) initData() string {
	annotation := w.pod.Annotations[initDataAnnotation]
	switch {
	case annotation != "":
		text, err := unpack(annotation)
		w.check(err)
		return string(text)
	case w.host.Model.InitDataDelivery() == "cri-o" && !strings.HasSuffix(w.run.Handler, nodehost.NextSuffix):
		return w.host.Model.InitData()
	}
	return ""
}

func unpack(annotation string) ([]byte, error) {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(annotation)))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// BrokerOf is the URL of the key broker that a node's installed initdata names, if any.
func (c *Cluster) BrokerOf(node string) string { return c.brokerIn(c.hosts[node].Model.InitData()) }

// brokerIn reads the URL from which the guest's confidential data hub fetches resources.
func (c *Cluster) brokerIn(initData string) string {
	var document struct{ Data map[string]string }
	c.check(toml.Unmarshal([]byte(initData), &document))
	var hub struct{ KBC struct{ URL string } }
	c.check(toml.Unmarshal([]byte(document.Data["cdh.toml"]), &hub))
	return hub.KBC.URL
}
