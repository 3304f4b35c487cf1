package mirror

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

// slim returns the slim payload, whose digest is then in the set.
func (s *site) slim(t *testing.T, architectures ...string) (*Set, artifact) {
	t.Helper()
	set := s.set(t)
	check(t, s.Slim(t.Context(), set, architectures, t.TempDir()))
	return set, set.Images[1].content
}

// entriesOf lists an image's files and links, in the order of its layer.
func entriesOf(t *testing.T, image v1.Image) (entries []payload.Entry) {
	t.Helper()
	flat := mutate.Extract(image)
	defer flat.Close()
	for archive := tar.NewReader(flat); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		check(t, err)
		entry := payload.Entry{Name: path.Clean(header.Name), Mode: header.FileInfo().Mode().Perm(), Data: must(io.ReadAll(archive))}
		switch header.Typeflag {
		case tar.TypeDir:
			continue
		case tar.TypeLink:
			entry.HardLink = header.Linkname
		case tar.TypeSymlink:
			entry.Symlink = header.Linkname
		}
		entries = append(entries, entry)
	}
}

func baseNames(t *testing.T, content artifact) string {
	t.Helper()
	var names []string
	for _, entry := range entriesOf(t, content.(v1.Image)) {
		names = append(names, strings.TrimSuffix(path.Base(entry.Name), ".tar.zst"))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestSlimKeepsOnlyWhatTheClassesNeed(t *testing.T) {
	for layout, want := range map[payload.Layout]string{
		payload.Tree: "OVMF.inteltdx.fd VERSION bios-256k.bin bios.bin config-guest-pulling.toml " +
			"configuration-qemu-tdx.toml containerd-nydus-grpc containerd-shim-kata-v2 " +
			"kata-containers-confidential.img kata-monitor kata-runtime kata-ubuntu-noble-confidential.image kvmvapic.bin " +
			"nydus-overlayfs nydus-snapshotter.service qemu-system-x86_64 vmlinuz-6.18.1.0.0 vmlinuz.container",
		payload.Tarballs: "config-guest-pulling.toml containerd-nydus-grpc kata-static-kernel " +
			"kata-static-ovmf-tdx kata-static-qemu kata-static-rootfs-image-confidential " +
			"kata-static-shim-v2-go nydus-overlayfs nydus-snapshotter.service shim-components.json versions.yaml",
	} {
		t.Run(string(layout), func(t *testing.T) {
			full := payload.New(payload.Options{Layout: layout, Arch: "amd64", Nydus: true})
			_, slim := newSite(t, must(payloadimage.New(full)), "kata-qemu-tdx").slim(t)
			if diff := cmp.Diff(want, baseNames(t, slim)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSlimLeavesOutTheListedComponentsThatNoConfigurationNames(t *testing.T) {
	const ownKernel = "[hypervisor.qemu]\nkernel = '/opt/kata/share/kata-containers/vmlinux-debug.container'"
	for title, test := range map[string]struct {
		edit func(*site)
		want string
	}{
		"the defaults": {func(*site) {}, "qemu virtiofsd kernel rootfs-image shim-v2-go settings"},
		"a second class of the shim, with the debug kernel": {
			func(s *site) {
				debug := v1beta1.RuntimeClass{Name: "debug", Shim: "qemu", KataConfig: ownKernel}
				s.cr.Spec.Config.RuntimeClasses = []v1beta1.RuntimeClass{debug, {Name: "kata-qemu"}}
			},
			"qemu virtiofsd kernel kernel-debug rootfs-image shim-v2-go settings",
		},
		"a confidential class whose pods may share files": {
			func(s *site) {
				s.cr.Spec.Config.RuntimeClasses = []v1beta1.RuntimeClass{{Name: "kata-qemu-tdx", AllowedAnnotations: []string{"shared_fs"}}}
			},
			"ovmf-tdx qemu virtiofsd kernel rootfs-image-confidential shim-v2-go settings",
		},
		"a runtime image, whose configuration is unknown": {
			func(s *site) { s.cr.Spec.Config.RuntimeImage = s.cr.Spec.InstallerImage },
			"nydus qemu virtiofsd kernel kernel-debug rootfs-image rootfs-initrd shim-v2-go settings",
		},
	} {
		t.Run(title, func(t *testing.T) {
			s := newSite(t, must(payloadimage.New(payload.New(payload.Options{Layout: payload.Tarballs, Arch: "amd64"}))))
			test.edit(s)
			_, slim := s.slim(t)
			if names, _ := layersIn(slim); strings.Join(names, " ") != test.want {
				t.Errorf("got the layers %q, want %s", names, test.want)
			}
		})
	}
}

// layersIn returns the names of a slim image's layers in order, and each one's digest.
func layersIn(slim artifact) (names []string, digests map[string]v1.Hash) {
	image := slim.(v1.Image)
	digests = map[string]v1.Hash{}
	for i, layer := range must(image.Manifest()).Layers {
		name := must(image.ConfigFile()).History[i].CreatedBy
		names, digests[name] = append(names, name), layer.Digest
	}
	return names, digests
}

func TestOnlyTheLayersOfWhatHasChangedAreNew(t *testing.T) {
	newKernel := func(p *payload.Payload) {
		p.Components["kernel"] = payload.New(payload.Options{Arch: "amd64", Version: "2.0.0"}).Components["kernel"]
	}
	for _, layout := range payload.Layouts {
		for title, test := range map[string]struct {
			edit    func(*payload.Payload)
			classes []string
			want    []string
		}{
			"a new kernel":  {newKernel, []string{"kata-qemu"}, []string{"kernel"}},
			"another class": {func(*payload.Payload) {}, []string{"kata-clh", "kata-qemu"}, []string{"cloud-hypervisor", "settings"}},
		} {
			t.Run(string(layout)+"/"+title, func(t *testing.T) {
				content := payload.New(payload.Options{Layout: layout, Arch: "amd64"})
				_, before := newSite(t, must(payloadimage.New(content)), "kata-qemu").slim(t)
				test.edit(content)
				// The order of an image's files differs from build to build.
				_, after := newSite(t, must(payloadimage.FromLayers("amd64", manifestFirst(content))), test.classes...).slim(t)
				_, old := layersIn(before)
				names, digests := layersIn(after)
				if changed := slices.DeleteFunc(names, func(name string) bool { return digests[name] == old[name] }); !slices.Equal(changed, test.want) {
					t.Errorf("the new layers are %q, want %q", changed, test.want)
				}
			})
		}
	}
}

// manifestFirst moves the last file to the front. Kata's own image is sorted by name, so its manifest comes before its tarballs.
func manifestFirst(p *payload.Payload) []payload.Entry {
	entries := must(p.Entries())
	last := len(entries) - 1
	return slices.Concat(entries[last:], entries[:last])
}

func TestSlimDownloadsTarballsOnceAndATreeTwice(t *testing.T) {
	for layout, want := range map[payload.Layout]int{payload.Tarballs: 1, payload.Tree: 2} {
		full := must(payloadimage.FromLayers("amd64", manifestFirst(payload.New(payload.Options{Layout: layout, Arch: "amd64", Nydus: true}))))
		s := newSite(t, full, "kata-qemu", "kata-qemu-tdx")
		s.slim(t)
		download := "GET /v2/kata/payload/blobs/" + must(full.Manifest()).Layers[0].Digest.String()
		if got := strings.Count(strings.Join(s.source.Requests(), "\n"), download); got != want {
			t.Errorf("%s: downloaded %d times, want %d", layout, got, want)
		}
	}
}

func TestASlimPayloadIsSlimAlready(t *testing.T) {
	for _, layout := range payload.Layouts {
		full := must(payloadimage.New(payload.New(payload.Options{Layout: layout, Arch: "amd64", Nydus: true})))
		_, once := newSite(t, full, "kata-qemu", "kata-qemu-tdx").slim(t)
		_, twice := newSite(t, once, "kata-qemu", "kata-qemu-tdx").slim(t)
		if must(once.Digest()) != must(twice.Digest()) {
			t.Errorf("%s: got %s, and then %s", layout, baseNames(t, once), baseNames(t, twice))
		}
	}
}

func TestSlimIsReproducible(t *testing.T) {
	for _, layout := range payload.Layouts {
		t.Run(string(layout), func(t *testing.T) {
			index, digests := twoArchitectures(layout), map[v1.Hash]bool{}
			for _, classes := range [][]string{{"kata-qemu", "kata-clh"}, {"kata-clh", "kata-qemu"}, {"kata-qemu", "kata-clh"}} {
				s := newSite(t, index, classes...)
				set, _ := s.slim(t)
				copied := fetch(s.push(t, set).Spec.Config.PayloadImage)
				check(t, validate.Index(must(copied.ImageIndex())))
				digests[copied.Digest] = true
			}
			if len(digests) != 1 || digests[must(index.Digest())] {
				t.Errorf("want one new digest, got %v", slices.Collect(maps.Keys(digests)))
			}
		})
	}
}

func TestSlimHonoursUpperLayers(t *testing.T) {
	full := must(payload.New(payload.Options{Arch: "amd64"}).Entries())
	patch := []payload.Entry{
		payload.Program(payload.TreeDir+"/libexec/virtiofsd", []byte("patched")), payload.File(payload.TreeDir+"/bin/.wh.kata-monitor", ""),
	}
	_, slim := newSite(t, must(payloadimage.FromLayers("amd64", full, patch))).slim(t)
	entries := entriesOf(t, slim.(v1.Image))
	if !slices.ContainsFunc(entries, func(entry payload.Entry) bool { return cmp.Equal(entry, patch[0]) }) {
		t.Error("virtiofsd is not the upper layer's")
	}
	if names := baseNames(t, slim); strings.Contains(names, "kata-monitor") {
		t.Errorf("a deleted file is back: %s", names)
	}
}

func TestSlimArchitectures(t *testing.T) {
	attestation := mutate.IndexAddendum{Add: smallImage("proof"), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "unknown", Architecture: "unknown"}}}
	s := newSite(t, mutate.AppendManifests(twoArchitectures(payload.Tarballs), attestation), "kata-qemu-snp", "kata-qemu-se")
	platforms := func(architectures ...string) (names []string) {
		_, slim := s.slim(t, architectures...)
		for _, entry := range must(slim.(v1.ImageIndex).IndexManifest()).Manifests {
			names = append(names, entry.Platform.String())
		}
		return names
	}
	if got := platforms(); !slices.Equal(got, []string{"linux/amd64", "linux/s390x"}) || strings.Contains(s.output.String(), "warning") {
		t.Errorf("got %q\n%s", got, &s.output)
	}
	if got := platforms("s390x"); !slices.Equal(got, []string{"linux/s390x"}) ||
		!strings.Contains(s.output.String(), "warning: the payload has no kata-qemu-snp") {
		t.Errorf("got %q\n%s", got, &s.output)
	}
	wantError(t, s.Slim(t.Context(), s.set(t), []string{"x86_64"}, t.TempDir()), "choose --arch from amd64, s390x")
}

func TestSlimRefusals(t *testing.T) {
	tarballs := func(edit func(*payload.Entry)) v1.Image {
		entries := must(payload.New(payload.Options{Layout: payload.Tarballs, Arch: "amd64", Shims: []string{"qemu"}}).Entries())
		edit(&entries[slices.IndexFunc(entries, func(entry payload.Entry) bool { return entry.Name == payload.TarballPath("kernel") })])
		return must(payloadimage.FromLayers("amd64", entries))
	}
	whole := tarballs(func(*payload.Entry) {})
	for title, test := range map[string]struct {
		image  v1.Image
		config v1beta1.InstallConfig
		want   string
	}{
		"a custom payload":    {whole, v1beta1.InstallConfig{InstallCmd: []string{"/install"}}, "spec.config.installCmd"},
		"no payload":          {whole, v1beta1.InstallConfig{InstallType: v1beta1.InstallOSNative}, "osnative"},
		"an absent class":     {whole, v1beta1.InstallConfig{RuntimeClassNames: []v1beta1.ClassName{"kata-clh"}}, "none of the classes"},
		"another image":       {image: smallImage("not Kata"), want: "none of the classes"},
		"a missing tarball":   {image: tarballs(func(entry *payload.Entry) { entry.Name = "elsewhere" }), want: "there is no " + payload.TarballPath("kernel")},
		"a truncated tarball": {image: tarballs(func(entry *payload.Entry) { entry.Data = entry.Data[:50] }), want: payload.TarballPath("kernel")},
	} {
		t.Run(title, func(t *testing.T) {
			s := newSite(t, test.image)
			test.config.PayloadImage = s.cr.Spec.Config.PayloadImage
			s.cr.Spec.Config = test.config
			wantError(t, s.Slim(t.Context(), s.set(t), nil, t.TempDir()), test.want)
		})
	}
}

func TestSlimStopsWhenInterrupted(t *testing.T) {
	s := newSite(t, twoArchitectures(payload.Tree))
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	wantError(t, s.Slim(ctx, s.set(t), nil, t.TempDir()), context.Canceled.Error())
}
