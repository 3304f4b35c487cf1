package kubelet

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/test/standin/nodehost"
	"github.com/ccruntime/ccruntime/test/standin/sim"
)

// container is one run of a pod's container.
type container struct {
	*corev1.Container
	machine *Machine
	pod     *corev1.Pod
	imageID string
	// files holds the data of the pod's ConfigMap volumes.
	files map[string]map[string]string
}

func (c container) argv() []string { return slices.Concat(c.Command, c.Args) }

// step is empty for a container that does nothing to the host, such as copy, idle or a user's.
func (c container) step() nodehost.Step {
	argv := c.argv()
	if len(argv) < 2 {
		return ""
	}
	if step := nodehost.Step(argv[1]); path.Base(argv[0]) == "ccruntime-node" && step.IsInstaller() {
		return step
	}
	return among(nodehost.Step(strings.TrimSuffix(path.Base(argv[len(argv)-1]), ".sh")), nodehost.PreInstall, nodehost.Install, nodehost.Cleanup, nodehost.Reset, nodehost.PostUninstall)
}

func among(step nodehost.Step, steps ...nodehost.Step) nodehost.Step {
	if slices.Contains(steps, step) {
		return step
	}
	return ""
}

// run returns the termination message and the exit code.
func (c container) run(ctx context.Context) (string, int32) {
	step := c.step()
	if step == "" && c.pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
		step = nodehost.Command
	}
	if step == "" {
		return "", 0
	}
	if c.machine.begin(ctx, step) != nil || sim.Sleep(ctx, c.machine.fleet.options.WorkTime) != nil {
		return "", nodehost.KilledCode
	}
	if step == nodehost.Command {
		return "", 0
	}
	if step.IsInstaller() {
		return c.runInstaller(ctx)
	}
	if err := c.runPayload(ctx, step); err != nil {
		return c.fromLogs(err.Error()), 1
	}
	return "", 0
}

func (c container) fromLogs(output string) string {
	if c.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		return output
	}
	return ""
}

func (c container) runInstaller(ctx context.Context) (string, int32) {
	m := c.machine
	call, err := c.parseCall()
	if err != nil {
		m.fleet.world.Violate(BadPod, "container %s of %s: %v", c.Name, c.pod.GenerateName, err)
		return c.fromLogs(err.Error()), 2
	}
	m.with(func() {
		if m.carried != nil && (call.Action == nodehost.Apply || call.Action == nodehost.Remove) {
			m.fleet.world.Violate(TwoCarriers, "%s on %s", call.Action, m.Name)
		}
	})
	output, code := m.Host.RunInstaller(ctx, call)
	m.noteRevision()
	m.noteHandlers(ctx)

	m.with(func() { m.evidence.NoteResult(output) })
	return string(output), code
}

// parseCall follows the command's paths through the pod's mounts.
func (c container) parseCall() (nodehost.Call, error) {
	call := nodehost.Call{Action: c.step()}
	flags := flag.NewFlagSet("ccruntime-node", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	root, spec, resultFile := flags.String("root", "/", ""), flags.String("spec", "", ""), flags.String("result-file", "", "")
	payload := flags.String("payload", "", "")
	flags.String("overrides", "", "")
	flags.String("restart-timeout", "", "")
	flags.String("result-size", "", "")
	flags.StringVar(&call.Retry, "retry", "", "")
	flags.BoolVar(&call.Adopt, "adopt", false, "")
	if err := flags.Parse(c.argv()[2:]); err != nil {
		return call, err
	}
	if context := c.SecurityContext; context == nil || context.Privileged == nil || !*context.Privileged {
		return call, errors.New("it is not privileged")
	}
	if *resultFile != c.TerminationMessagePath {
		return call, fmt.Errorf("its result goes to %q, not to the termination message", *resultFile)
	}
	if host := c.volumeAt(*root).HostPath; host == nil || host.Path != "/" {
		return call, fmt.Errorf("the host's root is not at %s", *root)
	}
	if *payload != "" {
		call.Image = c.imageID
	}
	if call.Action.ReadsSpec() {
		call.Spec = []byte(c.files[c.volumeAt(path.Dir(*spec)).Name][path.Base(*spec)])
		if len(nodehost.ClassesOf(call.Spec)) == 0 {
			return call, fmt.Errorf("there is no node spec at %q", *spec)
		}
	}
	return call, nil
}

func (c container) volumeAt(dir string) corev1.Volume {
	for _, mount := range c.VolumeMounts {
		for _, volume := range c.pod.Spec.Volumes {
			if volume.Name == mount.Name && path.Clean(mount.MountPath) == dir {
				return volume
			}
		}
	}
	return corev1.Volume{}
}
