package probe

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host/hosttest"
)

func TestFeaturesHaveThreeAnswers(t *testing.T) {
	kernel := map[string]string{
		"/dev/kvm": "", Switches[result.SEV]: "1\n", Switches[result.SNP]: "Y\n", Switches[result.TDX]: "N\n",
		"/proc/1/status": "Name:\tinit\nSeccomp:\t0\n", "/sys/fs/selinux/enforce": "1",
		"/sys/module/apparmor/parameters/enabled": "Y\n", "/sbin/apparmor_parser": "",
	}
	handlers := map[string]result.Features{"": {result.UserNamespaces: result.Supported, result.RecursiveReadOnly: result.Unsupported}}
	for name, test := range map[string]struct {
		files   map[string]string
		status  *cri.Status
		yes, no string
	}{
		"a plain directory": {},
		"a bare VM":         {map[string]string{"/dev/null": "", "/sys/module/loop": ""}, nil, "", "selinux apparmor kvm tdx sev sev-snp sgx ibm-se"},
		"a silent runtime":  {kernel, nil, "seccomp kvm sev sev-snp", "tdx sgx ibm-se"},
		"containerd without SELinux": {kernel, &cri.Status{Handlers: handlers, Containerd: &cri.ConfigOfContainerd{}},
			"user-namespaces seccomp apparmor sysctls kvm sev sev-snp", "recursive-read-only-mounts selinux tdx sgx ibm-se"},
		"an old CRI-O": {kernel, &cri.Status{CRIO: &cri.ConfigOfCRIO{SELinux: new(true)}}, "seccomp selinux sysctls kvm sev sev-snp", "tdx sgx ibm-se"},
	} {
		t.Run(name, func(t *testing.T) {
			features, got := Features(hosttest.With(t, test.files), test.status), map[result.Support][]string{}
			for _, feature := range result.AllFeatures {
				got[features.Of(feature)] = append(got[features.Of(feature)], string(feature))
			}
			if strings.Join(got[result.Supported], " ") != test.yes || strings.Join(got[result.Unsupported], " ") != test.no {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestUnsafeSysctls(t *testing.T) {
	h := hosttest.With(t, map[string]string{
		"/plain.yaml": "kind: KubeletConfiguration\n", "/kubelet.json": `{"allowedUnsafeSysctls": ["kernel.msg*"]}`,
		"/conf.d/10.conf": "allowedUnsafeSysctls: [net.core.somaxconn]\n", "/conf.d/20.bak": "allowedUnsafeSysctls: []\n",
	})
	for args, want := range map[string]*[]string{
		"kubelet --config /plain.yaml":                        {},
		"kubelet --config=/kubelet.json":                      {"kernel.msg*"},
		"kubelet --config=/kubelet.json --config-dir=/conf.d": {"net.core.somaxconn"},
		"config=/kubelet.json allowed-unsafe-sysctls=a,b":     {"a", "b"},
		"kubelet --config=/absent":                            nil,
	} {
		if diff := cmp.Diff(want, UnsafeSysctls(h, strings.Fields(args))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", args, diff)
		}
	}
	if got := UnsafeSysctls(h, nil); got != nil {
		t.Errorf("an unknown kubelet allows %q", *got)
	}
}
