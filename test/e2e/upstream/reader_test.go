//go:build e2e

package upstream

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/ccruntime/ccruntime/test/standin/registry"

	"github.com/ccruntime/ccruntime/test/controlplane"
)

// reader follows docs/attestation.md in a directory of their own.
type reader struct {
	*testing.T
	dir string
	env []string
}

// newReader takes the address at which the key broker is to listen.
func newReader(t *testing.T, kbsHost string) *reader {
	path := strings.Join([]string{filepath.Dir(must(controlplane.CLI())), filepath.Dir(need(t, "trustee/kbs")), os.Getenv("PATH")}, ":")
	return &reader{t, t.TempDir(), []string{"PATH=" + path, "KBS_HOST=" + kbsHost}}
}

func (r *reader) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = r.dir, r.env, &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// try returns all that a script printed. What it leaves in the background ends with the test.
func (r *reader) try(script string) (string, error) {
	cmd := r.command(script)
	out, err := cmd.CombinedOutput()
	if strings.Contains(script, " &\n") {
		r.Cleanup(func() { endGroup(cmd.Process.Pid) })
	}
	return string(out), err
}

func endGroup(leader int) {
	for syscall.Kill(-leader, syscall.SIGKILL) == nil {
		// As the first process of its namespace, the test inherits those that have ended.
		_, _ = syscall.Wait4(-leader, nil, syscall.WNOHANG, nil)
		time.Sleep(20 * time.Millisecond)
	}
}

func (r *reader) run(script string) string {
	r.Helper()
	out, err := r.try(script)
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(r.dir, "kbs.log"))
		r.Fatalf("%s\n%v: %s\nThe key broker's log:\n%s", script, err, out, log)
	}
	return out
}

func (r *reader) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(r.dir, name))))
}

func (r *reader) write(name, content string) {
	check(r.T, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
}

var (
	shellBlock = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	prompted   = regexp.MustCompile(`(?m)^\$ (.*\n)`)
)

// step returns the commands under the heading that starts with a number.
func step(number string) (script string) {
	page := string(must(os.ReadFile(filepath.Join(must(controlplane.Root()), "docs/attestation.md"))))
	_, section, _ := strings.Cut(page, "\n## "+number+". ")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
		if block[1] == "sh" {
			script += block[2]
		}
		for _, line := range prompted.FindAllStringSubmatch(block[2], -1) {
			script += line[1]
		}
	}
	if script == "" {
		panic("docs/attestation.md has no commands in step " + number)
	}
	return script
}

func (r *reader) awaitBroker() {
	r.Helper()
	r.run(`curl -s --fail --retry 15 --retry-delay 1 --retry-connrefused --cacert broker/ca.pem "https://$KBS_HOST:8080/healthz"`)
}

// withoutCluster leaves out a step's kubectl.
func withoutCluster(script string) string {
	return regexp.MustCompile(`(?m)^kubectl .*\n`).ReplaceAllString(script, "")
}

// protect follows the third step, with a registry of the test's own.
func (r *reader) protect() {
	r.Helper()
	images := registry.Start(r.T)
	images.Push("prometheus/busybox:latest", plainImage(v1.Config{}))
	r.run(strings.ReplaceAll(step("3"), "quay.io", images.Host))
}

// startBroker starts one that has had no push.
func (r *reader) startBroker() {
	r.Helper()
	r.run(step("1"))
	r.awaitBroker()
	r.run(withoutCluster(step("2")))
	r.protect()
}
