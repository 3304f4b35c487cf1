package probe

import (
	"cmp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// kubeletConfig is part of the kubelet's configuration file.
type kubeletConfig struct {
	UnsafeSysctls  []string `yaml:"allowedUnsafeSysctls"`
	RequestTimeout string   `yaml:"runtimeRequestTimeout"`

	EvictionHard          map[string]string `yaml:"evictionHard"`
	EvictionSoft          map[string]string `yaml:"evictionSoft"`
	MergeEvictionDefaults bool              `yaml:"mergeDefaultEvictionSettings"`
}

// UnsafeSysctls returns the unsafe sysctls that a kubelet with these arguments allows, or nil if that is unknown.
func UnsafeSysctls(h *host.Host, kubeletArgs []string) *[]string {
	if list, found := flag(kubeletArgs, "allowed-unsafe-sysctls"); found {
		return new(strings.FieldsFunc(list, func(r rune) bool { return r == ',' }))
	}
	config, known := readKubeletConfig(h, kubeletArgs)
	if !known {
		return nil
	}
	// An empty list says "none", where null would say "unknown".
	return new(append([]string{}, config.UnsafeSysctls...))
}

// RuntimeRequestTimeout returns how long a kubelet with these arguments waits for its runtime to create a container.
func RuntimeRequestTimeout(h *host.Host, kubeletArgs []string) (timeout time.Duration, known bool) {
	const kubeletsDefault = 2 * time.Minute
	text, known := flag(kubeletArgs, "runtime-request-timeout")
	if !known {
		var config kubeletConfig
		config, known = readKubeletConfig(h, kubeletArgs)
		text = cmp.Or(config.RequestTimeout, "0s")
	}
	timeout, err := time.ParseDuration(text)
	return cmp.Or(timeout, kubeletsDefault), known && err == nil
}

func readKubeletConfig(h *host.Host, kubeletArgs []string) (config kubeletConfig, known bool) {
	var files []string
	if file, found := flag(kubeletArgs, "config"); found {
		files = append(files, file)
	}
	if dir, found := flag(kubeletArgs, "config-dir"); found {
		dropIns, _ := h.Walk(dir)
		for _, file := range dropIns {
			if strings.HasSuffix(file, ".conf") {
				files = append(files, file)
			}
		}
	}
	for _, file := range files {
		if data, err := h.ReadFile(file); err != nil || yaml.Unmarshal(data, &config) != nil {
			return config, false
		}
	}
	return config, kubeletArgs != nil
}

// flag returns a flag's last value. k3s passes flags without their dashes.
func flag(args []string, name string) (value string, found bool) {
	for i, arg := range args {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(arg, "-"), name+"="); ok {
			value, found = rest, true
		} else if arg == "--"+name && i+1 < len(args) {
			value, found = args[i+1], true
		}
	}
	return value, found
}
