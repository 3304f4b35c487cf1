package nodespec

import (
	"slices"
	"strings"
)

// This file compares a spec with the one that a node has installed.

// firstVersionWithTrees is the first format whose revisions each have a tree, and a next handler for each class.
const firstVersionWithTrees = 4

// HasTree reports whether a node keeps the spec's files in a tree of their own.
func (s Spec) HasTree() bool { return s.Version >= firstVersionWithTrees }

// Images names all that the spec takes files from. An entry is empty for a kind that it does not use.
func (s Spec) Images() []string {
	return []string{s.PayloadImage, s.RuntimeImage, s.GuestKernelImage, s.GuestInitrdImage, s.NydusImage}
}

// WhyNotBeside says why no pod could try the spec while a node runs the installed one. It is empty if one can.
// The text completes "because".
func (s Spec) WhyNotBeside(installed Spec) string {
	switch {
	case !s.HasTree() || !installed.HasTree():
		return "the node has the layout of an earlier release"
	case s.OSNative != installed.OSNative:
		return "it changes installType"
	case !slices.Equal(s.KernelArguments, installed.KernelArguments):
		return "it changes the kernel arguments"
	case !slices.Equal(s.FileContexts, installed.FileContexts):
		return "it changes the SELinux rules"
	case s.SkipNydus != installed.SkipNydus || s.NydusImage != installed.NydusImage:
		return "it changes who provides nydus"
	}
	for _, class := range s.Classes {
		old := installed.class(class.Name)
		switch {
		case old.Name == "":
			return "it adds the class " + class.Name
		case installed.NextHandler(class.Name) == "":
			return "the name " + class.Name + NextSuffix + " is too long for a handler, or is a class's"
		case old.Snapshotter != class.Snapshotter || old.GuestPull != class.GuestPull:
			return "it changes how " + class.Name + " gets its images"
		}
	}
	return ""
}

// SharesFilesWith reports whether the installed spec's tree is likely to have all that this one needs of its images.
func (s Spec) SharesFilesWith(installed Spec) bool {
	needsOtherFiles := func(class Class) bool {
		old := installed.class(class.Name)
		return old.Name == "" || old.ShimName != class.ShimName || old.Snapshotter != class.Snapshotter
	}
	return installed.HasTree() && slices.Equal(s.Images(), installed.Images()) && !slices.ContainsFunc(s.Classes, needsOtherFiles)
}

// class returns the zero value for one that the spec lacks.
func (s Spec) class(name string) Class {
	for _, class := range s.Classes {
		if class.Name == name {
			return class
		}
	}
	return Class{}
}

// NextSuffix ends the name of each handler that runs a staged revision.
const NextSuffix = "-next"

// ClassOf names the spec's class that a handler belongs to. Any other handler keeps its name.
func (s Spec) ClassOf(handler string) string {
	if class := strings.TrimSuffix(handler, NextSuffix); s.HasClass(class) && !s.HasClass(handler) {
		return class
	}
	return handler
}
