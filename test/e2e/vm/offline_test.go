//go:build e2e && linux

package vm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// The nodes find the images under their source names, through the ImageDigestMirrorSet.
func TestOffline(t *testing.T) {
	t.Parallel()
	runOffline(t, payload.Tarballs, nil, []string{"--keep-names"})
}

// The nodes are given the copies' own names, and no mirror set.
func TestOfflineSlim(t *testing.T) {
	t.Parallel()
	runOffline(t, payload.Tree, []string{"--slim"}, nil)
}

func runOffline(t *testing.T, layout payload.Layout, saveFlags, loadFlags []string) {
	source, carried, pinned := startRegistry(t), t.TempDir(), t.TempDir()
	wanted := publish(source, layout, "1.0.0", "kata-qemu", "kata-qemu-tdx")
	wanted.payload = source.Host + "/kata/payload:1.0.0"
	ccruntime(t, wanted.ccRuntime(), append([]string{"mirror", "-f", "-", "--to-dir", carried}, saveFlags...)...)
	// Started first, so that it cannot be given the source's port.
	inside := startRegistry(t)
	source.Stop()
	ccruntime(t, "", append([]string{"mirror", "--from-dir", carried, "--to", inside.Host + "/site", "--output-dir", pinned}, loadFlags...)...)

	n := startNode(t)
	n.trust(inside)
	if len(loadFlags) > 0 {
		n.applyMirrorSet(must(os.ReadFile(filepath.Join(pinned, "image-digest-mirror-set.yaml"))))
	}
	n.Run("mkdir /opt/kata; echo foreign >/opt/kata/configuration-remote.toml")
	before := n.footprint()
	n.apply(string(must(os.ReadFile(filepath.Join(pinned, "ccruntime.yaml")))))
	n.expectInstalledAtBoot(wanted)
	n.remove(before)
}

// applyMirrorSet configures podman as OpenShift does for an ImageDigestMirrorSet.
func (n *node) applyMirrorSet(manifest []byte) {
	n.t.Helper()
	var set configv1.ImageDigestMirrorSet
	if err := yaml.UnmarshalStrict(manifest, &set); err != nil {
		n.t.Fatal(err)
	}
	var config []byte
	for _, entry := range set.Spec.ImageDigestMirrors {
		config = fmt.Appendf(config, "[[registry]]\nlocation = %q\n", entry.Source)
		for _, mirror := range entry.Mirrors {
			config = fmt.Appendf(config, "[[registry.mirror]]\nlocation = %q\npull-from-mirror = 'digest-only'\ninsecure = true\n", mirror)
		}
	}
	n.Feed("cat >/etc/containers/registries.conf.d/mirrors.conf", config)
}
