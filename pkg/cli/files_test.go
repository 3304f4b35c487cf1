package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
)

func runtimeNamed(name string) string {
	return `{"apiVersion": "confidentialcontainers.org/v1beta1", "kind": "CcRuntime", ` +
		`"metadata": {"name": "` + name + `"}, "spec": {"config": {"payloadImage": "r.example/p:1"}}}` + "\n"
}

// enterRepository makes the files of a GitOps repository, in the working directory.
func enterRepository(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"good/b.yml":              runtimeNamed("b") + "---\n" + runtimeNamed("c"),
		"good/a.yaml":             runtimeNamed("a"),
		"good/d.json":             runtimeNamed("d"),
		"good/empty.yaml":         "",
		"good/kustomization.yaml": "resources: [a.yaml]\n",
		"good/README.md":          "{ not YAML",
		"good/more.yaml/e.yaml":   runtimeNamed("e"),
		"copy.txt":                runtimeNamed("a"),
		"twice.yaml":              runtimeNamed("a") + runtimeNamed("a"),
		"outer/inner/f.yaml":      runtimeNamed("f"),
		"bad/broken.yaml":         "{ not YAML",
		"bad/kind.yaml":           strings.Replace(runtimeNamed("g"), "CcRuntime", "CcRuntme", 1),
		"bad/two.yaml":            runtimeNamed("h") + strings.Replace(runtimeNamed("i"), "payloadImage", "payloadImag", 1),
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func namesIn(t *testing.T, paths string, recursive bool) (string, error) {
	cmd := &cobra.Command{}
	cmd.SetContext(t.Context())
	cmd.SetIn(strings.NewReader(runtimeNamed("piped")))
	files := command.FilesFlag{Paths: strings.Fields(paths), Recursive: recursive}
	runtimes, err := files.Load(cmd)
	var names []string
	for _, cr := range runtimes {
		names = append(names, cr.Name)
	}
	return strings.Join(names, " "), err
}

func TestFilesGiveTheirCcRuntimesInOrder(t *testing.T) {
	enterRepository(t)
	for title, test := range map[string]struct {
		paths, want string
		recursive   bool
	}{
		"a directory":                   {paths: "good", want: "a b c d"},
		"with its subdirectories":       {paths: "good", want: "a b c d e", recursive: true},
		"files of any name, and stdin":  {paths: "good/d.json - copy.txt", want: "d piped a"},
		"a file that is reached twice":  {paths: "./good/d.json good/", want: "d a b c"},
		"a directory with no CcRuntime": {paths: "outer copy.txt", want: "a"},
	} {
		if got, err := namesIn(t, test.paths, test.recursive); got != test.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", title, got, err, test.want)
		}
	}
}

func TestFilesNameEveryFileAtFault(t *testing.T) {
	enterRepository(t)
	for paths, wanted := range map[string][]string{
		"good copy.txt":                {filepath.Join("good", "a.yaml") + " and copy.txt both have a CcRuntime named a"},
		"twice.yaml":                   {"twice.yaml has two CcRuntimes named a"},
		"outer":                        {"found no CcRuntime in outer", "-R"},
		"good good/kustomization.yaml": {"kustomization.yaml: found no CcRuntime"},
		"good absent.yaml":             {"absent.yaml"},
		"bad":                          {"broken.yaml: ", "kind.yaml: kind: ", "two.yaml: CcRuntime/i: ", "payloadImag"},
	} {
		got, err := namesIn(t, paths, false)
		for _, want := range wanted {
			if got != "" || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %q, %v; want an error with %q", paths, got, err, want)
			}
		}
	}
}
