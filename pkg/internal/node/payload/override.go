package payload

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
)

// Kind is one of the override images, and the name of its directory.
type Kind string

// The kinds.
const (
	Runtime Kind = "runtime"
	Kernel  Kind = "kernel"
	Initrd  Kind = "initrd"
	// Nydus is the archived operator's hook. It replaces nothing, and only supplies programs that the payload lacks.
	Nydus Kind = "nydus"
)

// hookPrograms is where the hook's image has its programs. Beside nydus there are several large builds of containerd.
const hookPrograms = "/opt/confidential-containers-pre-install-artifacts/opt/confidential-containers/bin"

var kinds = map[Kind]katadeploy.Override{
	Runtime: katadeploy.RuntimeOverride,
	Kernel:  katadeploy.KernelOverride,
	Initrd:  katadeploy.InitrdOverride,
}

// Overrides are images whose files replace the payload's.
type Overrides struct {
	// Dir holds the root filesystem of each, under its kind's name.
	Dir   string
	Kinds []Kind
	// HasHook is set if Dir may have the kind Nydus too.
	HasHook bool
}

func (o Overrides) read() (index, error) {
	files := index{}
	for _, kind := range o.Kinds {
		if o.Dir == "" {
			return nil, faultf("the spec has a %s: pass --overrides DIR, with that image's files in DIR/%s", kinds[kind].Field, kind)
		}
		if err := files.addOverride(kind, filepath.Join(o.Dir, string(kind))); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (x index) addOverride(kind Kind, image string) error {
	about := kinds[kind]
	if kind != Runtime {
		if !x.addSingle(about.OnNode, image, about.InImage, 0o644) {
			return faultf("%s has no file %s: build it with one", about.Field, about.InImage)
		}
		return nil
	}
	located, info := find(image, about.InImage)
	if info == nil || !info.IsDir() {
		return faultf("%s has no directory %s: build it with one", about.Field, about.InImage)
	}
	tree, err := readTree(located)
	for name, file := range tree {
		x[name] = file
	}
	return err
}

// Export copies what the installer needs of an override image to dir/<kind>.
// An image without it exports nothing, which the installer then reports.
func Export(kind Kind, image, dir string) error {
	var sources []string
	if about, known := kinds[kind]; known {
		sources = []string{about.InImage}
	} else if kind == Nydus {
		sources = []string{hookPrograms + "/containerd-nydus-grpc", hookPrograms + "/nydus-overlayfs"}
	} else {
		return fmt.Errorf("%q is not one of %s, %s, %s and %s", kind, Runtime, Kernel, Initrd, Nydus)
	}
	root := filepath.Join(dir, string(kind))
	if err := os.RemoveAll(root); err != nil {
		return err
	}
	for _, name := range sources {
		if err := exportTree(image, name, root); err != nil {
			return err
		}
	}
	return nil
}

func exportTree(image, name, root string) error {
	located, info := find(image, name)
	if info == nil {
		return nil
	}
	return filepath.WalkDir(located, func(source string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return CopyFile(source, filepath.Join(root, name, source[len(located):]))
	})
}

// CopyFile copies a file or link between directories that are not the host's.
func CopyFile(source, target string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	// A program that runs cannot be overwritten, but it can be unlinked.
	if err := os.Remove(target); err != nil && !os.IsNotExist(err) {
		return err
	}
	if !info.Mode().IsRegular() {
		link, err := os.Readlink(source)
		if err != nil {
			return fmt.Errorf("%s is neither a file nor a link", source)
		}
		return os.Symlink(link, target)
	}
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	defer to.Close()
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return to.Close()
}
