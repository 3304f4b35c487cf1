//go:build !unit

package docs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
	"github.com/ccruntime/ccruntime/test/standin/registry"
	"github.com/ccruntime/ccruntime/test/standin/trustee"
)

// section returns the blocks under the heading of a page that starts with a text.
func section(t *testing.T, path, start string) []block {
	t.Helper()
	all := pages(t)
	p := all[slices.IndexFunc(all, func(p page) bool { return p.path == path })]
	blocks := slices.DeleteFunc(p.blocks, func(b block) bool { return !strings.HasPrefix(b.heading, start) })
	if len(blocks) == 0 {
		t.Fatalf("%s has no commands under %q", path, start)
	}
	return blocks
}

func step(t *testing.T, path, number string) []block {
	t.Helper()
	return section(t, path, number+". ")
}

// pushPayload returns the image by its tag and its digest, as the manual asks for hardware.
func pushPayload(images *registry.Registry, release string) string {
	image := must(payloadimage.New(payload.New(payload.Options{Version: release, Arch: "amd64", Measurable: true})))
	images.Push("kata-deploy:"+release, image)
	return images.Host + "/kata-deploy:" + release + "@" + must(image.Digest()).String()
}

// edit does to a file what the manual tells its reader to do by hand.
func (d desk) edit(t *testing.T, name, old, replacement string) {
	t.Helper()
	file := filepath.Join(d.dir, name)
	text := string(must(os.ReadFile(file)))
	if !strings.Contains(text, old) {
		t.Fatalf("%s lacks %q", name, old)
	}
	check(t, os.WriteFile(file, []byte(strings.Replace(text, old, replacement, 1)), 0o600))
}

// The reader has TDX, because only a TEE's guests have values that an upgrade changes.
func TestAReaderGivesAPodASecretAndThenUpgradesKata(t *testing.T) {
	t.Parallel()
	const guide, runbook = "docs/attestation.md", "docs/upgrade.md"
	images, broker := registry.Start(t), trustee.Listen(t)
	images.Push("prometheus/busybox:latest", must(payloadimage.FromLayers("amd64")))
	d := newDesk(t, startCluster(t, false))
	d.env = append(d.env, "PAYLOAD="+pushPayload(images, "4.1.1"))
	// Apart from the addresses, these are the changes of the guide's section on real hardware.
	d.adapt = strings.NewReplacer(
		"https://$KBS_HOST:8080", broker.URL,
		"quay.io/kata-containers/kata-deploy:4.1.0", pushPayload(images, "4.1.0"),
		"quay.io", images.Host,
		"kata-qemu-coco-dev", "kata-qemu-tdx",
		"spec:\n  config:", "spec:\n  ccNodeSelector: {matchLabels: {intel.feature.node.kubernetes.io/tdx: 'true'}}\n  config:",
		"name: app\nadminKey", "name: app\ntdxXFAM: [e702060000000000]\nadminKey",
	)
	trustedKernels := func() []string {
		return strings.Split(strings.Trim(broker.Stored("reference-value/rtmr_1"), "[]"), ",")
	}

	// The stand-in takes the place of the step's second block, which starts the real broker.
	d.follow(t, step(t, guide, "1")[0])
	broker.Serve(filepath.Join(d.dir, "broker"))
	for _, number := range []string{"2", "3", "4", "5"} {
		d.follow(t, step(t, guide, number)...)
	}
	if secret := broker.Stored("resource/default/app/password"); secret != "open sesame" {
		t.Errorf("the broker has the secret %q", secret)
	}
	d.follow(t, block{where: "before the upgrade", setUp: "ccruntime status coco --wait"})
	old := trustedKernels()

	d.follow(t, step(t, runbook, "1")...)
	const oldEntry = "  - file: ccruntime.yaml\n"
	trustBoth := step(t, runbook, "2")
	d.edit(t, "trust.yaml", "runtimes:\n"+oldEntry, strings.Join(trustBoth[0].lines, "\n")+"\n")
	d.follow(t, trustBoth...)
	both := trustedKernels()
	if len(old) != 1 || len(both) != 2 || !slices.Contains(both, old[0]) {
		t.Fatalf("the broker trusted %q, and now trusts %q", old, both)
	}

	d.follow(t, step(t, runbook, "3")...)
	d.follow(t, step(t, runbook, "4")...)
	d.edit(t, "trust.yaml", oldEntry, "")
	d.follow(t, step(t, runbook, "5")...)
	if last := trustedKernels(); len(last) != 1 || last[0] == old[0] || !slices.Contains(both, last[0]) {
		t.Errorf("the broker trusted %q, and now trusts %q", both, last)
	}
}
