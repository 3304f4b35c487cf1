package transaction

import (
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// CurrentTree names the revision whose tree the classes run. It is empty for an install of
// a662d4f or 3dd39c2, which has its files at their usual paths until its next revision.
func (in *Install) CurrentTree() string { return in.treeBehind(hostpath.Current) }

// NextTree names the revision whose tree the next handlers run.
func (in *Install) NextTree() string { return in.treeBehind(hostpath.Next) }

// Staged is empty unless the next handlers run another revision than the classes.
func (in *Install) Staged() string {
	if in.NextTree() == in.CurrentTree() {
		return ""
	}
	return in.NextTree()
}

func (in *Install) treeBehind(link string) string {
	if f, found := in.File(link); found {
		return path.Base(f.Link)
	}
	return ""
}

// InService returns where the classes find the file with some usual path.
func (in *Install) InService(usual string) string {
	if tree := in.CurrentTree(); tree != "" {
		return hostpath.In(hostpath.Tree(tree), usual)
	}
	return usual
}

// FilesOf lists the files of a revision's tree. With no revision, it lists those outside the trees.
func (in *Install) FilesOf(revision string) (files []File) {
	for _, f := range in.Files {
		if tree, _ := hostpath.SplitTree(f.Path); tree == revision {
			files = append(files, f)
		}
	}
	return files
}

// FilesInService leaves out the trees that no class runs.
func (in *Install) FilesInService() []File {
	current := in.CurrentTree()
	return slices.DeleteFunc(slices.Clone(in.Files), func(f File) bool {
		tree, _ := hostpath.SplitTree(f.Path)
		return tree != "" && tree != current
	})
}

// Trees names the revisions that the node has a tree of.
func (in *Install) Trees() (revisions []string) {
	for _, f := range in.Files {
		if tree, _ := hostpath.SplitTree(f.Path); tree != "" {
			revisions = append(revisions, tree)
		}
	}
	return slices.Compact(revisions)
}

// inTwoRounds parts the moves that fill a tree from those that put it in service.
func inTwoRounds(moves []Move) [][]Move {
	var intoTrees, others []Move
	for _, m := range moves {
		if tree, _ := hostpath.SplitTree(m.Path); tree != "" {
			intoTrees = append(intoTrees, m)
		} else {
			others = append(others, m)
		}
	}
	if len(intoTrees) == 0 {
		return [][]Move{others}
	}
	return [][]Move{intoTrees, others}
}
