package payloadarchive

import (
	"archive/tar"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// NodeFiles are the files that a node would get. They are unpacked in the installer's steps, and by its rules.
type NodeFiles struct {
	payload *Archive
	scratch *os.File
	// files holds all that is unpacked so far, each where a plain tree has it. An override replaces the file of the same path.
	files, overrides *Archive
	isTarballs       bool
	// listed are the manifest's components for the classes.
	listed   []string
	unpacked map[string]bool
}

// NodeFiles unpacks the classes' shims and their configurations into scratch, which must stay open.
func (a *Archive) NodeFiles(classes []nodespec.Class, goarch string, scratch *os.File) (*NodeFiles, error) {
	n := &NodeFiles{
		payload: a, scratch: scratch, isTarballs: !a.hasTree(), unpacked: map[string]bool{},
		files: &Archive{maps.Clone(a.members)}, overrides: &Archive{map[string]member{}},
	}
	if !n.isTarballs {
		return n, nil
	}
	manifest, err := a.manifest()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, class := range classes {
		n.listed = append(n.listed, manifest.Components(class.Shim(), goarch)...)
		names = append(names, class.Shim().Binary(), class.Shim().ShippedConfig())
	}
	return n, n.Require(names)
}

func (a *Archive) hasTree() bool {
	for name := range a.members {
		if strings.HasPrefix(name+"/", katadeploy.Tree+"/") {
			return true
		}
	}
	return false
}

// Override lays an override image's files over the payload's.
func (n *NodeFiles) Override(override katadeploy.Override, image *Archive) {
	n.overrides.graft(image, override.InImage, katadeploy.Artifacts+override.OnNode)
	maps.Copy(n.files.members, n.overrides.members)
}

// Require unpacks components until it has these paths, or none is left to try.
func (n *NodeFiles) Require(names []string) error {
	needsNoSearch := func(name string) bool {
		_, isUnpacked := n.open(name)
		return isUnpacked || !strings.HasPrefix(name, hostpath.Kata+"/")
	}
	canUnpack := func(component string) bool {
		return !n.unpacked[component] && n.payload.has(katadeploy.TarballPath(component))
	}
	for n.isTarballs {
		next := katadeploy.ComponentsToTry(slices.DeleteFunc(slices.Clone(names), needsNoSearch), n.listed, canUnpack)
		if len(next) == 0 {
			break
		}
		if err := n.unpack(next); err != nil {
			return err
		}
	}
	return nil
}

func (n *NodeFiles) unpack(components []string) error {
	for _, component := range katadeploy.InUnpackOrder(components, n.tarballSize) {
		var content *Archive
		err := n.payload.readComponent(component, func(archive io.Reader) (err error) {
			content, err = Read(archive, n.scratch)
			return err
		})
		if err != nil {
			return err
		}
		n.files.graft(content, hostpath.Kata, katadeploy.Tree)
		n.unpacked[component] = true
	}
	maps.Copy(n.files.members, n.overrides.members)
	return nil
}

func (n *NodeFiles) tarballSize(component string) int64 {
	if tarball, found := n.payload.follow(katadeploy.TarballPath(component), ""); found {
		return tarball.content.Size()
	}
	return 0
}

// graft adds another archive's file or directory under a new name. A link that leaves it becomes the file that it leads to.
func (a *Archive) graft(other *Archive, from, to string) {
	for name, found := range other.members {
		if !strings.HasPrefix(name+"/", from+"/") {
			continue
		}
		target, leadsToFile := other.follow(name, "")
		if leadsToFile && (name == from || found.header.Typeflag == tar.TypeLink) {
			found = target
		}
		header := *found.header
		header.Name = to + strings.TrimPrefix(name, from)
		a.members[header.Name] = member{&header, found.content}
	}
}

func (n *NodeFiles) open(name string) (io.Reader, bool) {
	return n.files.open(katadeploy.Artifacts+path.Clean(name), katadeploy.Artifacts)
}

// ReadFile takes a path on the node, and follows links.
func (n *NodeFiles) ReadFile(name string) ([]byte, error) {
	content, found := n.open(name)
	if !found {
		return nil, fmt.Errorf("the CcRuntime's images have no %s", name)
	}
	return io.ReadAll(content)
}

// Glob lists the paths on the node that match a pattern, in order.
func (n *NodeFiles) Glob(pattern string) (names []string) {
	for name := range n.files.members {
		if matches, _ := path.Match(katadeploy.Artifacts+pattern, name); matches {
			names = append(names, strings.TrimPrefix(name, katadeploy.Artifacts))
		}
	}
	slices.Sort(names)
	return names
}
