package integration

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

// joinDirectories adds nodes on which the real installer runs. The first
// payload is a plain tree, the second has tarballs, and any other is empty.
func (s *scene) joinDirectories(nodes ...kubelet.Node) {
	s.Helper()
	s.join(s.withDirectories(nodes)...)
	s.awaitMCO()
}

func (s *scene) withDirectories(nodes []kubelet.Node) []kubelet.Node {
	s.Helper()
	installer, err := controlplane.Installer()
	s.must(err)
	payloads := map[string]string{payloadV1: s.scratch(), payloadV2: s.scratch(), notKata: s.scratch()}
	s.must(standin.Write(payloads[payloadV1], standin.Options{Layout: standin.Tree}))
	s.must(standin.Write(payloads[payloadV2], standin.Options{Layout: standin.Tarballs}))
	for i := range nodes {
		nodes[i].Host, err = nodehost.NewDirectory(s.scratch(), installer, payloads)
		s.must(err)
	}
	return nodes
}

const notKata = "registry.example/busybox@sha256:3333333333333333333333333333333333333333333333333333333333333333"

func (s *scene) scratch() string {
	s.Helper()
	dir, err := os.MkdirTemp(s.Dir, "scratch-")
	s.must(err)
	return dir
}

// hostFiles returns the content of a node's files, but for those of the kernel and the runtime.
func (s *scene) hostFiles(node string) map[string]string {
	s.Helper()
	root := s.machine(node).Host.(*nodehost.Directory).Root
	files := map[string]string{}
	s.must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root)
		switch {
		case err != nil:
			return err
		case name == "/proc" || name == "/run":
			return filepath.SkipDir
		case entry.Type().IsRegular():
			content, err := os.ReadFile(path)
			files[name] = string(content[:min(len(content), 200)])
			return err
		case !entry.IsDir():
			files[name] = "link"
		}
		return nil
	}))
	return files
}

func TestTheRealInstallerGoesThroughAWholeLifeAndLeavesNoFile(t *testing.T) {
	s := onOpenShift(t)
	s.joinDirectories(subset(2, 3)...)
	pristine := s.hostFiles("worker-0")
	expectPristine := func(node string) {
		s.Helper()
		diff := cmp.Diff(pristine, s.hostFiles(node))
		s.expect(diff == "", "the files of %s changed:\n%s", node, diff)
	}

	s.apply(kata(selecting(chosen), classes(qemu, tdx), atOnce("2")))
	s.awaitInstalled("worker-0", "worker-1")
	s.expectReboots("worker-0", "worker-1")
	s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0", "worker-1")
	s.expectSet("nodes for "+tdx, s.schedulable(tdx))
	s.expect(s.hostFiles("worker-0")["/var/opt/kata/bin/containerd-shim-kata-v2"] != "", "the shim is missing")
	expectPristine("worker-2")

	s.edit(payload(payloadV2), classes(qemu, clh))
	s.awaitInstalled("worker-0", "worker-1")
	s.expectReboots("worker-0", "worker-1")
	s.expectSet("nodes for "+clh, s.schedulable(clh), "worker-0", "worker-1")
	s.expectNeverStalled()

	s.edit(payload(notKata))
	s.awaitStalled(v1beta1.ReasonPreflightFailed, "BadPayload")
	s.expectNoDisruption()

	s.uninstall()
	s.expectReboots("worker-0", "worker-1")
	expectPristine("worker-0")
	expectPristine("worker-1")
}

func TestTheRealInstallerPassesOnAFailedBootAndThenHeals(t *testing.T) {
	s := onOpenShift(t)
	s.joinDirectories(node("worker-0", "worker"))
	s.Fleet.Registry.Withhold(payloadV1)
	s.apply(kata(func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.SkipPreflight = true }))
	s.awaitFailed("worker-0", "manifest unknown")
	s.Fleet.Registry.Push(payloadV1)
	s.awaitInstalled("worker-0")
	s.expectReboots("worker-0")
}
