//go:build !unit

package docs

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/controlplane"
)

// complete returns an example as a whole CcRuntime, or nothing if it is none. A
// fragment that starts at spec is given the fields that are required.
func complete(document string) (string, error) {
	if strings.Contains("\n"+document, "\nkind: "+v1beta1.Kind+"\n") {
		return document, nil
	}
	if !strings.HasPrefix(document, "spec:\n") {
		return "", nil
	}
	var cr v1beta1.CcRuntime
	cr.APIVersion, cr.Kind, cr.Name = v1beta1.GroupVersion.String(), v1beta1.Kind, "example"
	cr.Spec.Config.PayloadImage = "registry.example.com/payload:1"
	err := yaml.UnmarshalStrict([]byte(document), &cr)
	whole, marshalErr := yaml.Marshal(cr)
	return string(whole), errors.Join(err, marshalErr)
}

// filledInByShell matches a line that a command's output replaces. The test that follows the page checks that part.
var filledInByShell = regexp.MustCompile(`(?m)^\$\(.*\)\n`)

func TestEveryCcRuntimeExampleIsAccepted(t *testing.T) {
	plane, err := controlplane.Start(t.Context(), controlplane.Options{})
	check(t, err)
	t.Cleanup(plane.Stop)
	d, checked := newDesk(t, os.DevNull), 0
	accept := func(document string) error {
		cr, err := complete(document)
		if err != nil || cr == "" {
			return err
		}
		checked++
		if _, err := plane.Kubectl(t.Context(), cr, "create", "--dry-run=server", "--validate=strict", "-f", "-"); err != nil {
			return err
		}
		// The schema does not know every rule. A custom payload has nothing to render.
		if out, err := d.run(t, cr, must(controlplane.CLI()), "render", "-f", "-", "-o", "nodespec"); err != nil && !strings.Contains(cr, "Cmd:") {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	}
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			var documents []string
			if b.language == "yaml" {
				documents = strings.Split(strings.Join(b.lines, "\n")+"\n", "---\n")
			}
			for _, c := range b.commands() {
				documents = append(documents, strings.Split(filledInByShell.ReplaceAllString(c.stdin, ""), "---\n")...)
			}
			for _, document := range documents {
				if err := accept(document); err != nil {
					t.Errorf("%s: %v", b.where, err)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("the manual has no CcRuntime")
	}
	if accept("spec:\n  installMethod: Magic\n") == nil {
		t.Error("a wrong example passes")
	}
}
