//go:build e2e && linux

// Package vm_test applies rendered configs to a real SELinux-enforcing machine,
// with real Ignition, systemd and podman. CRI-O and the payload are stand-ins,
// and the test itself does the Machine Config Daemon's part.
package vm_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/hack/oci"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/lab/vm"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

// What TestMain builds for every test.
var (
	cli         string
	crioStandIn []byte
	// The manager makes operatorImage slow to unpack under emulation, so only one test pulls it.
	operatorImage, installerImage v1.Image
)

func TestMain(m *testing.M) {
	cli = must(controlplane.CLI())
	installer := must(controlplane.Installer())
	operatorImage = uncompressed(must(oci.Operator(filepath.Dir(installer), "e2e")))
	installerImage = uncompressed(must(oci.Build("amd64", v1.Config{}, []oci.File{{Source: installer, Path: oci.InstallerPath, Executable: true}})))
	crioStandIn = buildCRIO()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// uncompressed returns an image with the same files, which an emulated podman pulls in half the time.
func uncompressed(image v1.Image) v1.Image {
	files := mutate.Extract(image)
	defer files.Close()
	layer := static.NewLayer(must(io.ReadAll(files)), types.OCIUncompressedLayer)
	return must(mutate.AppendLayers(must(payloadimage.FromLayers("amd64")), layer))
}

func buildCRIO() []byte {
	dir := must(os.MkdirTemp("", "crio"))
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "github.com/ccruntime/ccruntime/test/standin/crio/cmd/crio")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(build.Output())
	return must(os.ReadFile(filepath.Join(dir, "crio")))
}

// ccruntime runs the CLI with no credentials but those in its arguments, and returns its stdout.
func ccruntime(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(cli, args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"TMPDIR=" + t.TempDir()}, strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("ccruntime %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}

// release is what a CcRuntime asks for, and so what a node should have.
type release struct {
	installer, payload, version string
	classes                     []string
}

func startRegistry(t *testing.T) *registry.Registry { return registry.StartAt(t, vm.HostAddress+":0") }

// publish pushes the installer, and a payload for two architectures.
func publish(r *registry.Registry, layout payload.Layout, version string, classes ...string) release {
	index := must(payloadimage.Index(payload.Options{Layout: layout, Version: version}, "s390x", "amd64"))
	return release{r.Push("ccruntime:e2e", installerImage), r.Push("kata/payload:"+version, index), version, classes}
}

// ccRuntime has one SELinux rule of the user's, which must beat a built-in one.
func (r release) ccRuntime() string {
	return fmt.Sprintf(`apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata: {name: kata}
spec:
  installerImage: %q
  selinux:
    fileContexts: [{path: %s, type: bin_t}]
  config:
    payloadImage: %q
    runtimeClasses: [{name: %s}]
`, r.installer, relabelledByUser, r.payload, strings.Join(r.classes, "}, {name: "))
}

// node is a VM with the CRI-O stand-in.
type node struct {
	*vm.VM
	t *testing.T
	// config is the MachineConfig in force, and owned lists its files.
	config *mcfgv1.MachineConfig
	owned  string
}

func startNode(t *testing.T) *node { return startNodeWith(t, vm.Options{}) }

func startNodeWith(t *testing.T, options vm.Options) *node {
	n := &node{VM: vm.Start(t, options), t: t}
	n.Feed("install /dev/stdin /usr/local/bin/crio && restorecon /usr/local/bin/crio", crioStandIn)
	n.step("the blank machine is up")
	return n
}

func (n *node) step(title string) {
	n.t.Helper()
	n.t.Log(time.Now().Format(time.TimeOnly), title)
}

// trust lets podman use a registry over plain HTTP.
func (n *node) trust(r *registry.Registry) {
	n.Feed("cat >>/etc/containers/registries.conf.d/lab.conf", fmt.Appendf(nil, "[[registry]]\nlocation = %q\ninsecure = true\n", r.Host))
}

// export renders a CcRuntime into a directory, and reads its MachineConfig.
func (n *node) export(ccRuntime string) (dir string) {
	n.t.Helper()
	dir = n.t.TempDir()
	ccruntime(n.t, ccRuntime, "render", "-f", "-", "--output-dir", dir)
	n.config = &mcfgv1.MachineConfig{}
	if err := yaml.UnmarshalStrict(must(os.ReadFile(filepath.Join(dir, "ccruntime-machineconfig-worker.yaml"))), n.config); err != nil {
		n.t.Fatal(err)
	}
	return dir
}

// apply exports a CcRuntime, puts its MachineConfig in place of the last, and reboots.
func (n *node) apply(ccRuntime string) {
	n.t.Helper()
	n.export(ccRuntime)
	n.dropFiles()
	// Ignition enables a unit with a preset, which only a first boot would act on.
	n.owned = n.Feed(`
		files=$(tar -x -v -C /)
		cd /
		restorecon -R /etc/ccruntime /etc/crio /etc/systemd
		systemctl --root / preset $(sed -n 's/^enable //p' /etc/systemd/system-preset/20-ignition.preset) >&2
		echo "$files"`, n.Ignite(n.config.Spec.Config.Raw))
	n.Reboot()
	n.step("rebooted with the MachineConfig")
}

// dropFiles leaves directories and whatever the units made, as the Machine Config Daemon does.
func (n *node) dropFiles() {
	if n.owned != "" {
		n.Feed(`cd /; systemctl --root / disable $(sed -n 's/^enable //p' /etc/systemd/system-preset/20-ignition.preset); xargs rm`, []byte(n.owned))
		n.owned = ""
	}
}

// nodeResult is the part of ccruntime-node's result that the tests read.
type nodeResult struct {
	OK              bool
	Reason, Message string
	Undone          struct{ Revision string }
	Classes         []struct {
		Name, Reason, Message string
		Ready                 bool
	}
	Features map[string]string
}

func (n *node) result(command string) (result nodeResult) {
	n.t.Helper()
	out, err := n.Try(command, nil)
	if decodeErr := json.Unmarshal([]byte(out), &result); decodeErr != nil {
		n.t.Fatalf("%s printed no result: %v\n%v", command, decodeErr, err)
	}
	return result
}
