package probe

import (
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host/hosttest"
)

func TestEachKindOfKubeletHasItsThreshold(t *testing.T) {
	const etc = "/var/lib/rancher/k3s/agent/etc"
	k3s := distro.Host{Layout: distro.GoTemplate, Config: etc + "/containerd/config.toml", KubeletArgs: []string{}}
	withFlag := k3s
	withFlag.KubeletArgs = []string{"--eviction-hard=nodefs.available<1Ki"}
	for title, test := range map[string]struct {
		node  distro.Host
		files map[string]string
		want  Threshold
	}{
		"no kubelet is known": {distro.Host{}, nil, Threshold{"imagefs.available<15%", 1500, true}},
		"kubeadm's file": {distro.Host{},
			map[string]string{kubeadmConfig: "evictionHard:\r\n  nodefs.available: 7.5%\r\n"}, Threshold{"nodefs.available<7.5%", 750, true}},
		"no rule for the disks": {distro.Host{}, map[string]string{kubeadmConfig: `{"evictionHard": {"memory.available": "1Gi"}}`}, Threshold{}},
		"k3s":                   {k3s, nil, Threshold{"imagefs.available<5%", 500, false}},
		"a drop-in of k3s": {k3s,
			map[string]string{etc + "/kubelet.conf.d/10.conf": "evictionHard: {nodefs.available: 20%}"}, Threshold{"nodefs.available<20%", 2000, false}},
		"a flag of k3s": {withFlag, nil, Threshold{"nodefs.available<1Ki", 1024, false}},
	} {
		if got := EvictionThreshold(hosttest.With(t, test.files), test.node, "/opt/kata", 10_000); got != test.want {
			t.Errorf("%s: got %+v, want %+v", title, got, test.want)
		}
	}
}
