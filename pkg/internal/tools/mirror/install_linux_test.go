package mirror

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/nodecli"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

// installed runs the real installer on an empty root, and describes /opt/kata.
func installed(t *testing.T, cr *v1beta1.CcRuntime, image v1.Image) map[string]string {
	t.Helper()
	inputs, root := t.TempDir(), t.TempDir()
	resolved, _ := resolve.Resolve(cr)
	check(t, payload.WriteEntries(inputs, append(entriesOf(t, image), payload.File("spec.json", string(resolved.Spec.Encode())))))
	var out bytes.Buffer
	args := []string{"apply", "--no-restart", "--root", root, "--runtime", "containerd://2.2.1",
		"--payload", inputs, "--spec", filepath.Join(inputs, "spec.json")}
	if nodecli.Run(t.Context(), args, &out, io.Discard) != 0 || bytes.Contains(out.Bytes(), []byte(`"reason"`)) {
		t.Fatalf("not every class was installed: %s", &out)
	}
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(root), "opt/kata", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, entry.IsDir():
		case entry.Name() == "origin.json", entry.Name() == "record.json": // They tell one payload from another.
		case must(os.Stat(filepath.Join(root, name))).IsDir():
			files[name] = must(os.Readlink(filepath.Join(root, name)))
		default:
			files[name] = fmt.Sprint(must(entry.Info()).Mode(), " ", string(must(os.ReadFile(filepath.Join(root, name)))))
		}
		return err
	}))
	return files
}

func TestASlimPayloadInstallsTheSameFilesAsTheFullOne(t *testing.T) {
	var every []v1beta1.RuntimeClass
	for _, shim := range payload.Shims(runtime.GOARCH) {
		every = append(every, v1beta1.RuntimeClass{Name: v1beta1.ClassName("kata-" + shim)})
		if shim == "fc" {
			every[len(every)-1].PullType = v1beta1.PullTypeGuest // The host has no devmapper.
		}
	}
	const ownKernel = "[hypervisor.qemu]\nkernel = '/opt/kata/share/kata-containers/vmlinux-debug.container'"
	for _, layout := range payload.Layouts {
		for title, test := range map[string]struct {
			classes []v1beta1.RuntimeClass
			edit    func(*payload.Payload)
		}{
			"every class":                   {classes: every},
			"a Rust shim":                   {classes: []v1beta1.RuntimeClass{{Name: "kata-qemu-runtime-rs"}}},
			"nydus":                         {classes: []v1beta1.RuntimeClass{{Name: "kata-qemu", Snapshotter: "nydus"}}},
			"the user's kernel":             {[]v1beta1.RuntimeClass{{Name: "kata-qemu", KataConfig: ownKernel}}, unlist("kernel-debug")},
			"a manifest's gap":              {[]v1beta1.RuntimeClass{{Name: "kata-qemu"}}, unlist("qemu")},
			"an absolute link":              {[]v1beta1.RuntimeClass{{Name: "kata-qemu"}}, linkVirtiofsd},
			"a link into another component": {[]v1beta1.RuntimeClass{{Name: "kata-qemu"}}, linkVirtiofsdToNydus},
			"a shipped drop-in": {[]v1beta1.RuntimeClass{{Name: "kata-qemu"}}, func(p *payload.Payload) {
				dropIn := payload.File("share/defaults/kata-containers/config.d/10-debug.toml", ownKernel)
				p.Components["shim-v2-go"] = append(p.Components["shim-v2-go"], dropIn)
			}},
		} {
			t.Run(string(layout)+"/"+title, func(t *testing.T) {
				t.Parallel()
				content := payload.New(payload.Options{Layout: layout, Nydus: true})
				if test.edit != nil {
					test.edit(content)
				}
				full := must(payloadimage.New(content))
				s := newSite(t, full)
				s.cr.Spec.Config.RuntimeClasses = test.classes
				_, slim := s.slim(t)
				if diff := cmp.Diff(installed(t, s.cr, full), installed(t, s.cr, slim.(v1.Image))); diff != "" {
					t.Errorf("-full +slim:\n%s", diff)
				}
			})
		}
	}
}

func unlist(component string) func(*payload.Payload) {
	return func(p *payload.Payload) {
		p.Shims["qemu"] = slices.DeleteFunc(p.Shims["qemu"], func(listed string) bool { return listed == component })
	}
}

func linkVirtiofsd(p *payload.Payload) {
	p.Components["virtiofsd"] = []payload.Entry{
		payload.Program("libexec/virtiofsd-1", []byte("virtiofsd")), payload.Symlink("libexec/virtiofsd", "/opt/kata/libexec/virtiofsd-1"),
	}
}

func linkVirtiofsdToNydus(p *payload.Payload) {
	p.Components["virtiofsd"] = []payload.Entry{payload.Symlink("libexec/virtiofsd", "nydusd")}
}
