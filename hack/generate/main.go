// Command generate rewrites the committed files that are derived from deploy/.
// Run it from the repository's root.
package main

import (
	"fmt"
	"os"

	"github.com/ccruntime/ccruntime/hack/manifests"
)

func main() {
	if err := generate(); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func generate() error {
	files, err := manifests.Generate(".", manifests.Placeholder)
	if err != nil {
		return err
	}
	// An object that has left deploy/ must leave the bundle too.
	if err := os.RemoveAll(manifests.BundleDir); err != nil {
		return err
	}
	return files.Write(".")
}
