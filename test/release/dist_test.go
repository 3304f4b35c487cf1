package release

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/ccruntime/ccruntime/hack/oci"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

// version is below v2, which Go would want in the module's path.
const version = "v1.8.7"

// freshClone commits the work tree, as it is now, to a new repository, tags it,
// and clones that by URL.
func freshClone(t *testing.T) (url, clone string) {
	t.Helper()
	origin, clone := t.TempDir(), t.TempDir()
	env := []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost",
	}
	run(t, origin, env, "git", "init", "--bare", "--quiet")
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--message", "Release"}, {"tag", version}} {
		run(t, root, env, "git", append([]string{"--git-dir", origin, "--work-tree", root}, args...)...)
	}
	run(t, clone, env, "git", "clone", "--quiet", "file://"+origin, ".")
	return "file://" + origin, clone
}

// The steps share one clone, and so one compilation.
func TestFromAFreshClone(t *testing.T) {
	t.Parallel()
	url, clone := freshClone(t)
	t.Run("go install takes the module from its Git URL", func(t *testing.T) { planInstallFromGit(t, url) })
	t.Run("go install gives a CLI that renders", func(t *testing.T) {
		bin := t.TempDir()
		run(t, clone, []string{"GOBIN=" + bin}, "go", "install", "-ldflags=-s -w", "./cmd/ccruntime")
		mustContain(t, rendersASample(t, bin), "ccruntime "+version+" (")
	})
	t.Run("make dist gives an archive whose CLI renders", func(t *testing.T) {
		run(t, clone, nil, "make", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "TRIMPATH=")
		dist, bin := filepath.Join(clone, "dist"), t.TempDir()
		archive := "ccruntime_" + version + "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
		mustContain(t, run(t, dist, nil, "shasum", "-a", "256", "--check", "SHA256SUMS"), archive+": OK")
		mustContain(t, read(t, dist, "SHA256SUMS"), " ccruntime-chart.tgz\n")
		run(t, bin, nil, "tar", "-xzf", filepath.Join(dist, archive))
		mustContain(t, rendersASample(t, bin), version)
	})
	t.Run("make image gives the image that olm-push sends", func(t *testing.T) {
		images := registry.Start(t)
		base, err := oci.Build(runtime.GOARCH, v1.Config{User: "1001"}, []oci.File{{Source: filepath.Join(root, "LICENSE"), Path: "/bin/opm"}})
		check(t, err)
		repository := images.Host + "/team/ccruntime"
		run(t, clone, nil, "make", "image", "olm-push", "IMG="+repository+":1", "BUNDLE_VERSION="+version, "CATALOG_BASE="+images.Push("opm:1", base))
		saved, err := tarball.ImageFromPath(filepath.Join(clone, "dist/ccruntime-image.tar"), nil)
		check(t, err)
		checkOperatorImage(t, saved, pull(t, repository+":1"))
		checkOLMImages(t, repository)
		mustContain(t, read(t, clone, "dist/olm/bundle/subscribe.yaml"), "image: "+repository+"-catalog:1\n")
	})
	t.Run("make image-push pins install.yaml and the chart", func(t *testing.T) {
		host := registry.Start(t).Host
		repository := host + "/ccruntime"
		run(t, clone, nil, "make", "image-push", "IMG="+repository+":1")
		pinned := repository + "@" + pull(t, repository+":1").digest
		if got := strings.Count(read(t, clone, "dist/install.yaml"), ": "+pinned+"\n"); got != 2 {
			t.Errorf("install.yaml names %s %d times, want it for the manager and the installer", pinned, got)
		}
		if _, hex, _ := strings.Cut(pinned, "@sha256:"); pull(t, repository+":build-"+hex).digest != "sha256:"+hex {
			t.Error("the image's own tag names another image")
		}
		helm, charts := newHelm(t, helmReleases[0], os.DevNull), "oci://"+host+"/charts"
		helm.must("push", filepath.Join(clone, "dist/ccruntime-chart.tgz"), charts, "--plain-http")
		mustContain(t, helm.must("template", "a", charts+"/ccruntime", "--version", version[1:], "--plain-http"), `image: "`+pinned+`"`, `value: "`+pinned+`"`)
	})
}

// planInstallFromGit runs all of `go install PACKAGE@VERSION` but the compiler, which would start from nothing in a new module
// cache. That is enough for Go to refuse a replace directive, a file that a module cannot hold, or a missing embedded file.
func planInstallFromGit(t *testing.T, url string) {
	const module = "github.com/ccruntime/ccruntime"
	settings := strings.Fields(run(t, root, nil, "go", "env", "GOMODCACHE", "GOPROXY"))
	cmd := exec.CommandContext(t.Context(), "go", "install", "-n", "-modcacherw", module+"/cmd/ccruntime@"+version)
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOBIN="+t.TempDir(),
		// The made-up version must stay out of the real module cache, which only serves the dependencies.
		"GOMODCACHE="+t.TempDir(), "GOPROXY=file://"+settings[0]+"/cache/download,"+settings[1], "GONOPROXY="+module, "GOSUMDB=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+url+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	out, err := cmd.CombinedOutput()
	if recorded := `mod\t` + module + `\t` + version + `\t`; err != nil || !strings.Contains(string(out), recorded) {
		t.Errorf("go install would not record %s (%v):\n%s", version, err, out[max(0, len(out)-2000):])
	}
}

// rendersASample runs the CLI far from any checkout, also as a kubectl plugin, and returns its version.
func rendersASample(t *testing.T, bin string) string {
	t.Helper()
	away := t.TempDir()
	check(t, os.WriteFile(filepath.Join(away, "sample.yaml"), []byte(read(t, root, "deploy/samples/openshift.yaml")), 0o600))
	mustContain(t, run(t, away, nil, filepath.Join(bin, "ccruntime"), "render", "-f", "sample.yaml"), "kind: MachineConfig\n", "kind: RuntimeClass\n")
	check(t, os.Symlink("ccruntime", filepath.Join(bin, "kubectl-ccruntime")))
	mustContain(t, run(t, away, []string{"PATH=" + bin}, kubectlPath(t), "ccruntime", "status", "--help"), "kubectl ccruntime status")
	return run(t, away, nil, filepath.Join(bin, "ccruntime"), "version")
}

type pulled struct {
	digest string
	config *v1.ConfigFile
	files  map[string]string
	modes  map[string]int64
}

func pull(t *testing.T, reference string) pulled {
	t.Helper()
	ref, err := name.ParseReference(reference)
	check(t, err)
	image, err := remote.Image(ref, remote.WithContext(t.Context()))
	check(t, err)
	digest, digestErr := image.Digest()
	config, configErr := image.ConfigFile()
	check(t, errors.Join(digestErr, configErr))
	got := pulled{digest.String(), config, map[string]string{}, map[string]int64{}}
	content := mutate.Extract(image)
	defer content.Close()
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return got
		}
		data, readErr := io.ReadAll(archive)
		check(t, errors.Join(err, readErr))
		got.files["/"+header.Name], got.modes["/"+header.Name] = string(data), header.Mode
	}
}

func checkOperatorImage(t *testing.T, saved v1.Image, pushed pulled) {
	t.Helper()
	config, err := saved.ConfigFile()
	check(t, err)
	if config.RootFS.DiffIDs[0] != pushed.config.RootFS.DiffIDs[0] {
		t.Error("two builds gave different layers")
	}
	user, _, _ := strings.Cut(pushed.config.Config.User, ":")
	if id, err := strconv.Atoi(user); err != nil || id == 0 {
		t.Errorf("the user is %q, which runAsNonRoot refuses", user)
	}
	containerfile := read(t, root, "deploy/Containerfile")
	mustContain(t, containerfile, "USER "+pushed.config.Config.User+"\n", `ENTRYPOINT ["`+pushed.config.Config.Entrypoint[0]+`"]`)
	for _, program := range []string{oci.ManagerPath, oci.InstallerPath} {
		if pushed.modes[program] != 0o755 || !strings.HasPrefix(pushed.files[program], "\x7fELF") {
			t.Errorf("%s is not a program that anyone may run", program)
		}
		mustContain(t, containerfile, " "+program+"\n")
	}
}

// checkOLMImages follows the chain of digests from the catalog to the operator, as a mirroring tool does.
func checkOLMImages(t *testing.T, repository string) {
	t.Helper()
	operator, bundle, catalog := pull(t, repository+":1"), pull(t, repository+"-bundle:1"), pull(t, repository+"-catalog:1")
	served := catalog.config.Config.Labels["operators.operatorframework.io.index.configs.v1"]
	if command := strings.Join(append(catalog.config.Config.Entrypoint, catalog.config.Config.Cmd...), " "); command != "/bin/opm serve "+served ||
		catalog.files["/bin/opm"] == "" || catalog.config.Config.User != "1001" {
		t.Errorf("the catalog runs %q as %q, or has lost its base", command, catalog.config.Config.User)
	}
	mustContain(t, catalog.files[served+"/ccruntime/catalog.yaml"],
		"name: ccruntime."+version+"\n", "\nimage: "+repository+"-bundle@"+bundle.digest, "- image: "+repository+"@"+operator.digest)
	csv := bundle.files["/manifests/ccruntime.clusterserviceversion.yaml"]
	mustContain(t, csv, "value: "+repository+"@"+operator.digest, "- image: "+repository+"@"+operator.digest)
	if strings.Contains(csv, "localhost/ccruntime") {
		t.Error("the CSV still names the placeholder image")
	}
	if len(bundle.config.Config.Labels) == 0 {
		t.Error("the bundle's image has no labels")
	}
	for key, value := range bundle.config.Config.Labels {
		mustContain(t, bundle.files["/metadata/annotations.yaml"], key+": "+value+"\n")
	}
}

// Building for each system takes minutes; listing what it would build does not.
func TestTheCLIImportsNothingThatOnlyLinuxHas(t *testing.T) {
	t.Parallel()
	for system, foreign := range map[string]string{"windows": "golang.org/x/sys/unix", "darwin": "github.com/opencontainers/selinux"} {
		if strings.Contains(run(t, root, []string{"GOOS=" + system}, "go", "list", "-deps", "./cmd/ccruntime"), foreign) {
			t.Errorf("on %s the CLI imports %s", system, foreign)
		}
	}
}
