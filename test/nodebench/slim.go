package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// slimRun is what `mirror --slim` made of one payload, and what that cost.
type slimRun struct {
	full, slim *v1.Manifest
	history    []v1.History
	cpu        time.Duration
	// disk is the peak in the temporary directory.
	disk int64
}

// reportSlim mirrors the two payloads for kata-qemu, through a registry on loopback.
func (b *bench) reportSlim() error {
	blobs := registry.NewDiskBlobHandler(b.path("registry"))
	if err := errors.Join(os.Mkdir(b.path("registry"), 0o755), os.Mkdir(b.path("tmp"), 0o755)); err != nil {
		return err
	}
	server := httptest.NewServer(registry.New(registry.WithBlobHandler(blobs), registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	older, err := b.mirrorSlim(server.Listener.Addr().String(), "old")
	if err != nil {
		return err
	}
	newer, err := b.mirrorSlim(server.Listener.Addr().String(), "new")
	if err != nil {
		return err
	}
	row := func(title string, size int64) { fmt.Printf("%-40s %8.2f MiB\n", title, float64(size)/(1<<20)) }
	row("full payload", download(older.full, &v1.Manifest{}))
	row("slim payload", download(older.slim, &v1.Manifest{}))
	for i, layer := range older.slim.Layers {
		row("  "+older.history[i].CreatedBy, layer.Size)
	}
	row("full payload, after one file changed", download(newer.full, older.full))
	row("slim payload, after one file changed", download(newer.slim, older.slim))
	row("peak temporary disk of mirror --slim", older.disk)
	fmt.Printf("CPU time of mirror --slim: %d ms\n", older.cpu.Milliseconds())
	return nil
}

// download is the size of the layers that a node lacks if it has an earlier image.
func download(image, earlier *v1.Manifest) (size int64) {
	for _, layer := range image.Layers {
		if !slices.ContainsFunc(earlier.Layers, func(had v1.Descriptor) bool { return had.Digest == layer.Digest }) {
			size += layer.Size
		}
	}
	return size
}

func (b *bench) mirrorSlim(host, version string) (r slimRun, err error) {
	payload, installer := host+"/payload:"+version, host+"/installer:1"
	full, err := b.asImage(version)
	if err != nil {
		return r, err
	}
	if err := errors.Join(push(payload, full), push(installer, empty.Image)); err != nil {
		return r, err
	}
	cmd := exec.Command(b.cli, "mirror", "-f", "-", "--installer-image", installer, "--slim", "--to", host+"/slim", "--output-dir", b.path("pinned"))
	const format = "{apiVersion: confidentialcontainers.org/v1beta1, kind: CcRuntime, metadata: {name: kata}, spec: {config: {payloadImage: %q}}}"
	cmd.Stdin, cmd.Env = strings.NewReader(fmt.Sprintf(format, payload)), append(cmd.Environ(), "TMPDIR="+b.path("tmp"))
	if r.disk, err = peakDisk(b.path("tmp"), cmd); err != nil {
		return r, err
	}
	r.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()

	slim, err := pinnedPayload(b.path("pinned", "ccruntime.yaml"))
	if err != nil {
		return r, err
	}
	config, err := slim.ConfigFile()
	if err != nil {
		return r, err
	}
	r.history = config.History
	if r.slim, err = slim.Manifest(); err != nil {
		return r, err
	}
	r.full, err = full.Manifest()
	return r, err
}

// asImage puts a payload into one layer, sorted by name, as Kata's build does.
func (b *bench) asImage(version string) (v1.Image, error) {
	file := b.path("layer.tar.gz")
	if err := run(exec.Command("tar", "--sort=name", "--use-compress-program=gzip -1", "-cf", file, "-C", b.path(version), "opt")); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromFile(file)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func push(reference string, image v1.Image) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	return remote.Write(tag, image)
}

func pinnedPayload(file string) (v1.Image, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var pinned v1beta1.CcRuntime
	if err := yaml.Unmarshal(text, &pinned); err != nil {
		return nil, err
	}
	digest, err := name.NewDigest(string(pinned.Spec.Config.PayloadImage))
	if err != nil {
		return nil, err
	}
	return remote.Image(digest)
}

// peakDisk runs a command, and samples the size of a directory meanwhile.
func peakDisk(dir string, cmd *exec.Cmd) (peak int64, err error) {
	done := make(chan error)
	go func() { done <- run(cmd) }()
	for {
		select {
		case err := <-done:
			return peak, err
		case <-time.After(10 * time.Millisecond):
			peak = max(peak, sizeOf(dir))
		}
	}
}

// sizeOf leaves out files that are deleted while it counts.
func sizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
