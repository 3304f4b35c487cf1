//go:build e2e

package nodes_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/lab/nodes"
	"github.com/ccruntime/ccruntime/test/standin/payload"
	"github.com/ccruntime/ccruntime/test/standin/payload/payloadimage"
)

const (
	quickStartPage   = "docs/quickstart-k3s.md"
	quickStartSample = "deploy/samples/k3s.yaml"
	readerHome       = "/home/reader"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// quickStart is a reader at a k3s server, who has a checkout in their home and is root only through sudo.
type quickStart struct {
	*lab
	server   *nodes.Node
	checkout string
	// exports are the reader's export commands so far.
	exports string
}

func TestTheK3sQuickStartAsWritten(t *testing.T) {
	q := &quickStart{lab: newLab(t)}
	var err error
	q.checkout, err = controlplane.Root()
	q.must(err)
	blocks := shellBlock.FindAllStringSubmatch(string(q.read(q.checkout, quickStartPage)), -1)
	if len(blocks) != 4 {
		t.Fatalf("%s has %d blocks of commands, and this test follows 4", quickStartPage, len(blocks))
	}
	installOperator, installKata, runPod, remove := blocks[0][1], blocks[1][1], blocks[2][1], blocks[3][1]

	q.run(q.publishImages, q.startServer, func() {
		q.expectStarts(q.onceEach(), func() { q.follow(installOperator + installKata) })
		q.follow(runPod)
		q.expectAKataPod()
		q.follow(remove)
		q.expectNoTrace(q.server)
	})
}

func (q *quickStart) read(path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	q.must(err)
	return data
}

// publishImages gives the lab's quay.io and docker.io the public images that the page uses. The operator's is not among them.
func (q *quickStart) publishImages() {
	var sample v1beta1.CcRuntime
	q.must(yaml.UnmarshalStrict(q.read(q.checkout, quickStartSample), &sample))
	name := strings.TrimPrefix(string(sample.Spec.Config.PayloadImage), "quay.io/")
	_, version, _ := strings.Cut(name, ":")
	kata, err := payloadimage.New(payload.New(q.payloadOptions(payload.Tarballs, version)))
	q.must(err)
	q.Push(name, kata)
	q.Push("library/busybox:latest", q.BusyboxImage())
}

func (q *quickStart) startServer() {
	q.server = q.AddNode("server", nodes.K3sDefault)
	q.server.Put(
		payload.Entry{Name: "/etc/rancher/k3s/k3s.yaml", Mode: 0o600, Data: q.read(q.Kubeconfig())},
		payload.Program("/usr/local/bin/kubectl", q.Program("kubernetes/kubectl")),
		payload.File(readerHome+"/"+quickStartSample, string(q.read(q.checkout, quickStartSample))),
	)
	q.boot(q.server)
	q.server.Shell("useradd reader; chown reader " + readerHome)
}

func (q *quickStart) follow(commands string) {
	q.t.Helper()
	for command := range strings.Lines(commands) {
		switch program, _, _ := strings.Cut(command, " "); program {
		case "make":
			q.build(command)
		case "export":
			q.exports += command
		default:
			out, err := q.onServer(command)
			q.t.Logf("$ %s%s", command, out)
			q.must(err)
		}
	}
}

// build runs make on this machine, because a node has no Go, and copies the results to the server.
// The suite has built bin/ already, and other tests are using it.
func (q *quickStart) build(command string) {
	dist := q.t.TempDir()
	cmd := exec.CommandContext(q.t.Context(), "make", append(strings.Fields(command)[1:], "--assume-old=build", "DIST="+dist)...)
	cmd.Dir, cmd.Env = q.checkout, append(os.Environ(), "MAKEFLAGS=")
	cmd.Stdout, cmd.Stderr = q.t.Output(), q.t.Output()
	q.must(cmd.Run())
	cli, err := controlplane.CLI()
	q.must(err)
	q.server.Put(payload.Program(readerHome+"/bin/ccruntime", q.read(cli)))
	for _, name := range []string{"ccruntime-image.tar", "install.yaml"} {
		q.server.WriteFile(readerHome+"/dist/"+name, string(q.read(dist, name)))
	}
}

func (q *quickStart) onServer(command string) (string, error) {
	user := "reader"
	if rest, isSudo := strings.CutPrefix(command, "sudo "); isSudo {
		user, command = "root", rest
	}
	q.server.WriteFile(readerHome+"/command", q.exports+command)
	return q.server.TryShell(fmt.Sprintf("cd %[1]s; HOME=%[1]s USER=reader timeout 5m setpriv --reuid=%[2]s --regid=%[2]s --clear-groups bash -e command", readerHome, user))
}

// expectAKataPod reads the log as the page says. The stand-in shim starts no VM, so the kernel is the node's.
func (q *quickStart) expectAKataPod() {
	const logs = "kubectl logs hello"
	q.must(mentions(string(q.read(q.checkout, quickStartPage)), "`"+logs+"`"))
	kernel := q.server.Shell("uname -r")
	q.Await("the pod's log", func() error {
		out, err := q.onServer(logs)
		if err != nil {
			return err
		}
		return mentions(out, kernel)
	})
	q.must(mentions(q.Kubectl("", "get", "pod", "hello", "--output=jsonpath={.spec.runtimeClassName}"), "kata-qemu"))
}
