package mirror

import (
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	ggcr "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

// TestMain keeps the user's own credentials out of the tests.
func TestMain(m *testing.M) {
	for _, variable := range []string{"HOME", "USERPROFILE", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "DOCKER_CONFIG"} {
		os.Unsetenv(variable)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func smallImage(text string) v1.Image {
	return must(payloadimage.FromLayers("amd64", []payload.Entry{payload.File("note", text)}))
}

// site is a source registry with an installer and a payload, a CcRuntime that
// names them by tag, and an empty target.
type site struct {
	*Mirror
	source, target *registry.Registry
	cr             *v1beta1.CcRuntime
	output         bytes.Buffer
}

func newSite(t *testing.T, content registry.Artifact, classes ...string) *site {
	t.Helper()
	s := &site{source: registry.Start(t), target: registry.Start(t), cr: &v1beta1.CcRuntime{}}
	s.Mirror = must(New(Options{Progress: &s.output}))
	s.source.Push("kata/payload:1", content)
	s.source.Push("ccruntime:1", smallImage("installer"))
	s.cr.APIVersion, s.cr.Kind, s.cr.Name = "confidentialcontainers.org/v1beta1", "CcRuntime", "kata"
	s.cr.Spec.Config.PayloadImage, s.cr.Spec.InstallerImage = s.at("kata/payload:1"), s.at("ccruntime:1")
	for _, class := range classes {
		s.cr.Spec.Config.RuntimeClasses = append(s.cr.Spec.Config.RuntimeClasses, v1beta1.RuntimeClass{Name: v1beta1.ClassName(class)})
	}
	return s
}

func (s *site) at(image string) v1beta1.ImageReference {
	return v1beta1.ImageReference(s.source.Host + "/" + image)
}

func (s *site) set(t *testing.T) *Set {
	t.Helper()
	set, err := s.Find(t.Context(), s.cr, "")
	check(t, err)
	return set
}

// push returns the pinned CcRuntime.
func (s *site) push(t *testing.T, set *Set) *v1beta1.CcRuntime {
	t.Helper()
	target := must(ParseTarget(s.target.Host + "/site"))
	check(t, s.Push(t.Context(), target, set))
	text, _, err := set.Manifests(target, false)
	check(t, err)
	pinned := &v1beta1.CcRuntime{}
	check(t, yaml.UnmarshalStrict(text, pinned))
	return pinned
}

func fetch(reference v1beta1.ImageReference) *remote.Descriptor {
	return must(remote.Get(must(name.ParseReference(string(reference)))))
}

func twoArchitectures(layout payload.Layout) v1.ImageIndex {
	return must(payloadimage.Index(payload.Options{Layout: layout}, "amd64", "s390x"))
}

func TestACopyKeepsEveryArchitectureAndTheDigest(t *testing.T) {
	index := twoArchitectures(payload.Tree)
	digest := must(index.Digest())
	for _, way := range []string{"direct", "directory"} {
		t.Run(way, func(t *testing.T) {
			s := newSite(t, index)
			set := s.set(t)
			dir := t.TempDir()
			if way == "directory" {
				check(t, s.Save(t.Context(), dir, set))
				s.source.Stop()
				set = must(s.Load(dir))[0]
			}
			pinned := s.push(t, set)
			s.source.Stop()

			repository := s.target.Host + "/site/kata/payload"
			if got, want := string(pinned.Spec.Config.PayloadImage), repository+"@"+digest.String(); got != want {
				t.Fatalf("pinned to %s, want %s", got, want)
			}
			check(t, validate.Index(must(fetch(pinned.Spec.Config.PayloadImage).ImageIndex())))
			check(t, validate.Image(must(fetch(pinned.Spec.InstallerImage).Image())))
			tags := must(remote.List(must(name.NewRepository(repository))))
			if want := []string{"1", "pinned-" + digest.Hex[:12]}; !slices.Equal(tags, want) {
				t.Errorf("got tags %q, want %q", tags, want)
			}
			if !strings.Contains(s.output.String(), "Copying "+string(s.cr.Spec.Config.PayloadImage)) {
				t.Errorf("the progress does not name the payload:\n%s", &s.output)
			}
		})
	}
}

func TestASecondCopyUploadsNothing(t *testing.T) {
	s := newSite(t, twoArchitectures(payload.Tarballs))
	s.push(t, s.set(t))
	before := len(s.target.Requests())
	s.push(t, s.set(t))
	for _, request := range s.target.Requests()[before:] {
		if strings.Contains(request, "/uploads/") {
			t.Errorf("uploaded again: %s", request)
		}
	}
}

func TestWhichImagesAreNeeded(t *testing.T) {
	const stockHook = "quay.io/coco/reqs-payload:1"
	for title, test := range map[string]struct {
		config v1beta1.InstallConfig
		want   string
	}{
		"overrides":   {v1beta1.InstallConfig{RuntimeImage: "r", GuestKernelImage: "k", GuestInitrdImage: "i"}, "installer p r k i"},
		"stock hooks": {v1beta1.InstallConfig{PreInstall: v1beta1.Hook{Image: stockHook}}, "installer p"},
		"a hook that supplies nydus": {v1beta1.InstallConfig{
			PayloadImage: "kata-deploy:3.17.0", PreInstall: v1beta1.Hook{Image: stockHook}, RuntimeClasses: []v1beta1.RuntimeClass{{Name: "kata-qemu-tdx"}},
		}, "installer kata-deploy:3.17.0 " + stockHook},
		"osnative": {v1beta1.InstallConfig{InstallType: v1beta1.InstallOSNative}, "installer"},
		"custom": {
			v1beta1.InstallConfig{InstallCmd: []string{"/install"}, PreInstall: v1beta1.Hook{Image: stockHook}, PostUninstall: v1beta1.Hook{Image: "post"}},
			"installer p " + stockHook + " post",
		},
	} {
		t.Run(title, func(t *testing.T) {
			if test.config.PayloadImage == "" {
				test.config.PayloadImage = "p"
			}
			var got []string
			for _, image := range must(pulledImages(&v1beta1.CcRuntime{Spec: v1beta1.CcRuntimeSpec{Config: test.config}}, "installer")) {
				got = append(got, image.Source)
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %q, want %s", got, test.want)
			}
		})
	}
}

func TestFindNamesEveryFieldAtFault(t *testing.T) {
	s := newSite(t, smallImage("payload"))
	s.cr.Spec.Config.PayloadImage, s.cr.Spec.Config.GuestKernelImage = s.at("kata/payload:typo"), s.at("absent:1")
	_, err := s.Find(t.Context(), s.cr, "")
	wantError(t, err, payloadField, kernelField, "check the repository and the tag")

	s.cr.Spec.InstallerImage = ""
	_, err = s.Find(t.Context(), s.cr, "")
	wantError(t, err, installerField, "--installer-image")
}

func TestAnUntrustedCertificateNeedsTheFlag(t *testing.T) {
	server := httptest.NewUnstartedServer(ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0))))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	s, target := newSite(t, smallImage("payload")), must(ParseTarget(server.Listener.Addr().String()))
	wrongSide := must(New(Options{InsecureSource: true, Progress: io.Discard}))
	wantError(t, wrongSide.Push(t.Context(), target, s.set(t)), "SSL_CERT_FILE, or use --insecure")
	check(t, must(New(Options{InsecureTarget: true, Progress: io.Discard})).Push(t.Context(), target, s.set(t)))
}

func TestParseTarget(t *testing.T) {
	for text, want := range map[string]string{
		"mirror.example.com": "mirror.example.com", "docker://localhost:5000/a/b/": "localhost:5000/a/b",
		"": "", "images": "", "./images": "", "/srv/images": "", "https://mirror.example.com": "",
		"mirror.example.com/kata:1": "", "mirror.example.com/Kata": "", "mirror.example.com/a b": "",
	} {
		if got, err := ParseTarget(text); got.prefix != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", text, got.prefix, err, want)
		}
	}
}

func TestManifests(t *testing.T) {
	cr := &v1beta1.CcRuntime{}
	check(t, yaml.UnmarshalStrict([]byte(`
apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
  resourceVersion: "7"
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
spec: {config: {payloadImage: "quay.io/kata/deploy:3"}}
status: {totalNodesCount: 3}`), cr))
	digest := v1.Hash{Algorithm: "sha256", Hex: strings.Repeat("a", 64)}
	set := Set{CcRuntime: withoutClusterFields(cr), Images: []Image{
		{Field: payloadField, Source: "quay.io/kata/deploy:3", Digest: digest},
		{Field: installerField, Source: "team/ccruntime:1", Digest: digest},
	}}
	target := must(ParseTarget("mirror.example.com/site"))
	pinned, mirrorSet, err := set.Manifests(target, true)
	check(t, err)
	want := `apiVersion: confidentialcontainers.org/v1beta1
kind: CcRuntime
metadata:
  name: kata
spec:
  config:
    payloadImage: quay.io/kata/deploy@DIGEST
  installerImage: docker.io/team/ccruntime@DIGEST
apiVersion: config.openshift.io/v1
kind: ImageDigestMirrorSet
metadata:
  name: ccruntime-kata
spec:
  imageDigestMirrors:
  - mirrors:
    - mirror.example.com/site/team/ccruntime
    source: docker.io/team/ccruntime
  - mirrors:
    - mirror.example.com/site/kata/deploy
    source: quay.io/kata/deploy
`
	if diff := cmp.Diff(strings.ReplaceAll(want, "DIGEST", digest.String()), string(pinned)+string(mirrorSet)); diff != "" {
		t.Error(diff)
	}

	set.CcRuntime.Spec.Config.InstallCmd = []string{"/install"}
	pinned, _, err = set.Manifests(target, false)
	if err != nil || bytes.Contains(pinned, []byte("installerImage")) {
		t.Errorf("a custom payload is refused if it has installerImage: %v\n%s", err, pinned)
	}
}

func TestGuestsGetTheMirrorOfACanaryThatKeepsItsName(t *testing.T) {
	s := newSite(t, smallImage("payload"), "kata-qemu-snp")
	set := must(s.Find(t.Context(), s.cr, ""))
	for keepNames, want := range map[bool]bool{true: true, false: false} {
		pinned, _, err := set.Manifests(must(ParseTarget("mirror.example.com")), keepNames)
		check(t, err)
		_, err = input.UsableCcRuntime(pinned)
		if got := strings.Contains(string(pinned), "- mirror.example.com/ccruntime\n"); got != want || err != nil {
			t.Errorf("with keepNames %t: got %v and\n%s", keepNames, err, pinned)
		}
	}
}
