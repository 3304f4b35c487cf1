//go:build !unit

package docs

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/ccruntime/ccruntime/hack/oci"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
	"github.com/ccruntime/ccruntime/test/standin/registry"
)

var payloadField = regexp.MustCompile(`payloadImage: .*`)

// valueOf returns the word after a flag, or nothing.
func valueOf(words []string, flag string) string {
	if at := slices.Index(words, flag); at >= 0 && at+1 < len(words) {
		return words[at+1]
	}
	return ""
}

// needsNoNetwork is true of render, and of a mirror that names its registries
// only as $IMG and $MIRROR, which the test sets to its own.
func needsNoNetwork(words []string) bool {
	if len(words) < 2 || words[0] != "ccruntime" || words[1] != "mirror" {
		return len(words) > 1 && words[0] == "ccruntime" && words[1] == "render"
	}
	fromHere := valueOf(words, "--from-dir") != "" || valueOf(words, "--installer-image") == "$IMG" && valueOf(words, "-f") == "ccruntime.yaml"
	return fromHere && slices.Contains([]string{"", "$MIRROR"}, valueOf(words, "--to"))
}

func TestRenderAndMirrorCommandsRun(t *testing.T) {
	images := registry.Start(t)
	installer := must(oci.Build(runtime.GOARCH, v1.Config{}, []oci.File{{Source: filepath.Join(root, "LICENSE"), Path: oci.InstallerPath}}))
	variables := map[string]string{"IMG": images.Push("ccruntime:1", installer), "MIRROR": images.Host + "/mirror"}
	// This stands in for each file that the reader is meant to have written.
	sample := payloadField.ReplaceAllString(string(must(os.ReadFile(filepath.Join(root, "deploy/samples/openshift.yaml")))),
		"payloadImage: "+images.Push("payload:1", must(payloadimage.New(payload.New(payload.Options{})))))
	ran := map[string]int{}
	for _, p := range pages(t) {
		d := newDesk(t, os.DevNull)
		for _, b := range p.blocks {
			for _, c := range b.commands() {
				// One that is shown with an error needs the reader's faulty file.
				if b.marked || showsError(c) {
					continue
				}
				for _, words := range slices.DeleteFunc(calls(c.line), func(words []string) bool { return !needsNoNetwork(words) }) {
					ran[words[1]]++
					if out, err := d.runOffline(t, words, sample, variables); err != nil {
						t.Errorf("%s: %s: %v\n%s", b.where, c.line, err, out)
					}
				}
			}
		}
	}
	if ran["render"] == 0 || ran["mirror"] == 0 {
		t.Errorf("ran only %v", ran)
	}
}

func (d desk) runOffline(t *testing.T, words []string, sample string, variables map[string]string) (string, error) {
	t.Helper()
	if name := valueOf(words, "-f"); name != "" && name != "-" && !strings.HasPrefix(name, "deploy/") {
		file := filepath.Join(d.dir, name)
		if _, err := os.Stat(file); err != nil {
			check(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(sample), 0o600)))
		}
	}
	var args []string
	for _, word := range words[1:] {
		args = append(args, os.Expand(word, func(name string) string { return variables[name] }))
	}
	return d.run(t, sample, must(controlplane.CLI()), args...)
}
