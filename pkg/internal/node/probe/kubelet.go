package probe

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
)

// UnsafeSysctls returns the unsafe sysctls that a kubelet with these arguments allows, or nil if that is unknown.
func UnsafeSysctls(h *host.Host, kubeletArgs []string) *[]string {
	if kubeletArgs == nil {
		return nil
	}
	if list, found := flag(kubeletArgs, "allowed-unsafe-sysctls"); found {
		return new(strings.FieldsFunc(list, func(r rune) bool { return r == ',' }))
	}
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
	config := struct {
		Allowed []string `yaml:"allowedUnsafeSysctls"`
	}{}
	for _, file := range files {
		if data, err := h.ReadFile(file); err != nil || yaml.Unmarshal(data, &config) != nil {
			return nil
		}
	}
	// An empty list says "none", where null would say "unknown".
	return new(append([]string{}, config.Allowed...))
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
