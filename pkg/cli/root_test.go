package cli

import (
	"context"
	"io"
	"strings"
	"testing"
)

// invoked is how one run of the program ended.
type invoked struct {
	code           int
	stdout, stderr string
}

func invoke(t *testing.T, stdin string, args ...string) invoked {
	t.Helper()
	var stdout, stderr strings.Builder
	code := Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return invoked{code, stdout.String(), stderr.String()}
}

func TestExitCodesTellUsageFromFailure(t *testing.T) {
	for line, want := range map[string]struct {
		code   int
		stderr string
	}{
		"rendr":                                {2, "render"},
		"render":                               {2, `"filename" not set`},
		"render -f - extra":                    {2, "extra"},
		"render -f a -f b":                     {2, "give one file"},
		"render -f - --colour":                 {2, "unknown flag"},
		"render -f - -o yaml":                  {2, "use manifests"},
		"render -f - --openshift-version 4.11": {2, "4.12 to 4.23 or 5.x"},
		"render -f - --role Worker":            {2, "not a pool's name"},
		"check -f - -o yaml":                   {2, "text or json"},
		"plan":                                 {2, `"filename" not set`},
		"plan --filename=":                     {2, "give a file, a directory"},
		"status --timeout 1m":                  {2, "--timeout needs --wait"},
		"status --wait --timeout -1m":          {2, "cannot be negative"},
		"completion tcsh":                      {2, "tcsh"},
		"render -f absent.yaml":                {1, "absent.yaml: no such file"},
		"render -f .":                          {1, "is a directory"},
		"render -f -":                          {1, "stdin: found no CcRuntime"},
		"check -f -":                           {1, "stdin: found no pod"},
	} {
		got := invoke(t, "", strings.Fields("ccruntime "+line)...)
		if got.code != want.code || got.stdout != "" || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("%s: want %v and no output, got %+v", line, want, got)
		}
	}
}

func TestAPluginIsNamedAndCompletedAsTyped(t *testing.T) {
	for _, tt := range []struct{ line, want string }{
		{"/usr/bin/oc-ccruntime render --help", "\n  oc ccruntime render -f ccruntime.yaml -o butane"},
		{"kubectl-ccruntime.exe render --help", "\n  kubectl ccruntime render -f FILE"},
		{"kubectl_complete-ccruntime render -o but", "butane\n"},
		{"ccruntime completion bash", "__start_ccruntime"},
	} {
		if got := invoke(t, "", strings.Fields(tt.line)...); got.code != 0 || !strings.Contains(got.stdout, tt.want) {
			t.Errorf("%s: want %q, got %+v", tt.line, tt.want, got)
		}
	}
}

func TestAnInterruptEndsAWaitForStdin(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	silent, keyboard := io.Pipe()
	defer keyboard.Close()
	if code := Run(ctx, []string{"ccruntime", "render", "-f", "-"}, silent, io.Discard, io.Discard); code != 1 {
		t.Errorf("exit code %d", code)
	}
}
