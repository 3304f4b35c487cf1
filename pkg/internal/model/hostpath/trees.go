package hostpath

import "strings"

// Each revision's files are in a tree of their own, which is laid out as a payload's /opt/kata.
// A file's usual path is the one that the payload gives it, such as /opt/kata/bin/kata-runtime.
const (
	Revisions = Kata + "/revisions"
	// Current and Next are links to trees. A class's handler runs the first, and its next handler the second.
	Current = Kata + "/current"
	Next    = Kata + "/next"
	// Classes has a directory for each class, with links to its shim and its configuration.
	// So a handler's settings stay the same, whichever shim the class has.
	Classes = Kata + "/classes"
)

// Tree is the directory of a revision's files.
func Tree(revision string) string { return Revisions + "/" + revision }

// In returns where a tree, or a link to one, has the file with some usual path.
func In(tree, usual string) string { return tree + strings.TrimPrefix(usual, Kata) }

// SplitTree takes a path apart. revision is empty, and usual the path itself, unless that is in a tree.
func SplitTree(name string) (revision, usual string) {
	rest, isInTree := strings.CutPrefix(name, Revisions+"/")
	if !isInTree {
		return "", name
	}
	revision, inside, _ := strings.Cut(rest, "/")
	return revision, Kata + "/" + inside
}

// ClassShim is the usual path of the link to a class's shim. CRI-O accepts only such a file name.
func ClassShim(class string) string { return Classes + "/" + class + "/containerd-shim-kata-v2" }

// ClassConfig is the usual path of the link to a class's configuration.
func ClassConfig(class string) string { return Classes + "/" + class + "/configuration.toml" }
