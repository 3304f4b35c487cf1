package podcheck

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/node/util/sysctl"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// safeSysctls gives the first minor release of the kubelet that allows each
// unasked. The list is compiled into the kubelet, which cannot be asked for it.
var safeSysctls = map[string]uint{
	"kernel.shm_rmid_forced":              0,
	"net.ipv4.ip_local_port_range":        0,
	"net.ipv4.ip_unprivileged_port_start": 0,
	"net.ipv4.ping_group_range":           0,
	"net.ipv4.tcp_syncookies":             0,
	"net.ipv4.ip_local_reserved_ports":    27,
	"net.ipv4.tcp_fin_timeout":            29,
	"net.ipv4.tcp_keepalive_intvl":        29,
	"net.ipv4.tcp_keepalive_probes":       29,
	"net.ipv4.tcp_keepalive_time":         29,
	"net.ipv4.tcp_rmem":                   32,
	"net.ipv4.tcp_wmem":                   32,
}

func (c *nodeCheck) checkSysctls() {
	for _, setting := range c.podSecurity().Sysctls {
		name := sysctl.NormalizeName(setting.Name)
		subject := "sysctl " + name
		switch namespace, _, _ := sysctl.GetNamespace(name); {
		case namespace == sysctl.UnknownNamespace:
			c.add(No, subject, "belongs to the whole node, so no pod may set it")
		case namespace == sysctl.NetNamespace && c.Spec.HostNetwork:
			c.add(No, subject, "cannot be set with hostNetwork")
		case namespace == sysctl.IPCNamespace && c.Spec.HostIPC:
			c.add(No, subject, "cannot be set with hostIPC")
		default:
			c.checkKubeletAllows(name, subject)
			c.need("sysctls", c.report.Features.Of(result.Sysctls), "sysctls")
		}
	}
}

func (c *nodeCheck) checkKubeletAllows(name, subject string) {
	since, safe := safeSysctls[name]
	matches := func(pattern string) bool {
		prefix, isWildcard := strings.CutSuffix(sysctl.NormalizeName(pattern), "*")
		return name == prefix || isWildcard && strings.HasPrefix(name, prefix)
	}
	switch {
	case safe && c.kubeletMinor() >= since:
	case c.report.UnsafeSysctls == nil:
		c.add(Unknown, subject, "is unsafe, and it is unknown whether the kubelet's allowedUnsafeSysctls has it")
	case !slices.ContainsFunc(*c.report.UnsafeSysctls, matches):
		c.add(No, subject, "is unsafe, so the kubelet rejects the pod: add it to the kubelet's allowedUnsafeSysctls")
	}
}

// kubeletMinor is 0 where the node does not say.
func (c *nodeCheck) kubeletMinor() uint {
	kubelet, err := version.ParseGeneric(c.node.Status.NodeInfo.KubeletVersion)
	if err != nil {
		return 0
	}
	return kubelet.Minor()
}
