//go:build linux

package nodes

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/ccruntime/ccruntime/hack/manifests"
	"github.com/ccruntime/ccruntime/hack/oci"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

const (
	// RegistryHost is the name by which nodes know their cluster's registry.
	RegistryHost = "registry.lab"
	// Busybox waits for SIGTERM. It is the pause image too.
	Busybox = RegistryHost + "/busybox:1"
)

// Push stores an image under a name such as kata:1, and returns its name on the nodes.
func (c *Cluster) Push(name string, image v1.Image) string {
	c.Registry.Push(name, image)
	return RegistryHost + "/" + name
}

// Program returns the content of a file that prepare.sh made.
func (c *Cluster) Program(asset string) []byte {
	data, err := os.ReadFile(Asset(asset))
	c.must(err)
	return data
}

// BusyboxImage returns the image that Busybox names.
func (c *Cluster) BusyboxImage() v1.Image {
	image, err := payloadimage.FromLayers(runtime.GOARCH, []payload.Entry{
		payload.Program("bin/busybox", c.Program("root/bin/busybox")), payload.Symlink("bin/sh", "busybox"), payload.Symlink("bin/uname", "busybox"),
	})
	c.must(err)
	image, err = mutate.Config(image, v1.Config{Env: []string{"PATH=/bin"}, Cmd: []string{"/bin/sh", "-c", "trap exit TERM; busybox sleep 1d & wait"}})
	c.must(err)
	return image
}

// KubectlImage returns busybox with kubectl and more files.
func (c *Cluster) KubectlImage(entries []payload.Entry) v1.Image {
	image, err := payloadimage.AppendUncompressed(c.BusyboxImage(), c.kubectl(), entries)
	c.must(err)
	return image
}

// kubectl comes with this machine's loader: conda-forge's build needs no library, but names one.
func (c *Cluster) kubectl() []payload.Entry {
	program := c.Program("kubernetes/kubectl")
	entries := []payload.Entry{payload.Program("bin/kubectl", program)}
	file, err := elf.NewFile(bytes.NewReader(program))
	c.must(err)
	if section := file.Section(".interp"); section != nil {
		name, err := section.Data()
		c.must(err)
		loader := string(bytes.TrimRight(name, "\x00"))
		content, err := os.ReadFile(loader)
		c.must(err)
		entries = append(entries, payload.Program(loader[1:], content))
	}
	return entries
}

var operatorImage = sync.OnceValues(func() (v1.Image, error) {
	cli, err := controlplane.CLI()
	if err != nil {
		return nil, err
	}
	if _, err := controlplane.Installer(); err != nil {
		return nil, err
	}
	return oci.Operator(filepath.Dir(cli), "lab")
})

// DeployOperator applies deploy/ with the image that `make image` builds, and waits for the manager.
func (c *Cluster) DeployOperator() {
	c.t.Helper()
	image, err := operatorImage()
	c.must(err)
	top, err := controlplane.Root()
	c.must(err)
	install, err := manifests.Install(top, c.Push("ccruntime:lab", image))
	c.must(err)
	c.Kubectl(string(install), "apply", "--server-side", "--filename=-")
	c.Kubectl("", "rollout", "status", "--namespace", controlplane.Namespace, "deployment/ccruntime-manager", "--timeout="+patience.String())
}
