// Command generate writes what is derived from deploy/. Run it from the
// repository's root. With no flags it writes the files that are committed.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/ccruntime/ccruntime/hack/manifests"
)

func main() {
	image := flag.String("image", manifests.DefaultImage, "the operator's image")
	out := flag.String("out", ".", "the directory to write below")
	flag.Parse()
	data, err := manifests.Install(".", *image)
	if err == nil {
		err = manifests.Files{"deploy/install.yaml": data}.Write(*out)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}
