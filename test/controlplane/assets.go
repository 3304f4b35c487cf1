package controlplane

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	kubernetesVersion = "1.34"
	setupEnvtest      = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.24.1"
	mainModule        = "github.com/ccruntime/ccruntime"
)

// Assets returns the directory of kube-apiserver, etcd and kubectl:
// KUBEBUILDER_ASSETS if set, else conda-forge's builds where micromamba is
// present, else setup-envtest's.
var Assets = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		return dir, nil
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath("micromamba"); err == nil {
		return fromConda(filepath.Join(cache, "controlplane-"+kubernetesVersion),
			"kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion, "etcd")
	}
	dir, err := output("", "go", "run", setupEnvtest, "use", kubernetesVersion+".x", "--print", "path", "--bin-dir", filepath.Join(cache, "envtest"))
	if err != nil {
		return "", fmt.Errorf("%w\nset KUBEBUILDER_ASSETS to a directory with kube-apiserver, etcd and kubectl, or install micromamba", err)
	}
	return dir, nil
})

func cacheDir() (string, error) {
	if dir := os.Getenv("XDG_CACHE_HOME"); dir != "" {
		return filepath.Join(dir, "ccruntime"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache", "ccruntime"), err
}

// helmSources names the source of each release of Helm that the tests use.
var helmSources = map[string]string{"4.2": "helm.sh/helm/v4/cmd/helm@v4.2.4", "3.19": "helm.sh/helm/v3/cmd/helm@v3.19.5"}

// Helm returns the path of a release of Helm, such as 4.2: conda-forge's
// build where micromamba is present, else one built from source.
func Helm(release string) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "helm-"+release)
	program := filepath.Join(prefix, "bin", "helm")
	if _, err := exec.LookPath("micromamba"); err == nil {
		_, err := fromConda(prefix, "kubernetes-helm="+release)
		return program, err
	}
	return program, locked(prefix+".lock", func() error {
		if _, err := os.Stat(program); err == nil {
			return nil
		}
		_, err := output(cache, "env", "GOBIN="+filepath.Dir(program), "go", "install", helmSources[release])
		return err
	})
}

// fromConda installs packages below prefix once, and returns the directory of their programs.
func fromConda(prefix string, packages ...string) (string, error) {
	bin := filepath.Join(prefix, "bin")
	return bin, locked(prefix+".lock", func() error {
		if _, err := os.Stat(bin); err == nil {
			return nil
		}
		partial := prefix + ".partial"
		if err := os.RemoveAll(partial); err != nil {
			return err
		}
		create := []string{"create", "--yes", "--quiet", "--prefix", partial, "--channel", "conda-forge"}
		if _, err := output("", "micromamba", append(create, packages...)...); err != nil {
			return err
		}
		return os.Rename(partial, prefix)
	})
}

// Root returns the checkout's top directory, also from a nested module.
var Root = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if mod, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil && bytes.Contains(mod, []byte("module "+mainModule+"\n")) {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("run this from inside the ccruntime checkout"), err)
})

// CLI and Installer return the paths of ccruntime and ccruntime-node, built
// once. CCRUNTIME_BIN names a directory of ready-made ones to test instead.
var (
	CLI       = sync.OnceValues(func() (string, error) { return build("ccruntime") })
	Installer = sync.OnceValues(func() (string, error) { return build("ccruntime-node") })
)

func build(program string) (string, error) {
	if dir := os.Getenv("CCRUNTIME_BIN"); dir != "" {
		return filepath.Abs(filepath.Join(dir, program))
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	if err := noteSources(root); err != nil {
		return "", err
	}
	path := filepath.Join(root, ".cache", "test-bin", program)
	return path, locked(path+".lock", func() error {
		_, err := output(root, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/"+program)
		return err
	})
}

// noteSources lists the product's directories. The tests do not import the
// programs, so only this tells `go test` that a cached result is stale.
func noteSources(root string) error {
	for _, dir := range []string{"cmd", "pkg", "deploy", "machineconfigs"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
}

// locked keeps test binaries that run side by side from doing the same work.
func locked(path string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(path)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("locking %s: %w", path, err)
	}
	return work()
}

func output(dir, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := run(cmd)
	return strings.TrimSpace(out), err
}

// run returns the command's stdout. An error holds its stderr.
func run(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, &stderr)
	}
	return string(out), err
}
