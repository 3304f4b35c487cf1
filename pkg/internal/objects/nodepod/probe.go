package nodepod

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

const probeContainer = "probe"

// Probe is a canary's look around a confidential guest.
type Probe struct {
	// Resource is empty if the probe only reports the kernel command line.
	Resource kbs.Resource
	// Broker lets it tell why the resource did not come.
	Broker kbs.Broker
	// InitData is the annotation's value. It is empty where the node gives pods the default, so that the canary tries that too.
	InitData string
	// CommandLine is the fingerprint that the node expects. It is empty if the node's installer is too old to take it.
	CommandLine string
}

// addProbe has the probe take the place of the default command, or run beside the admin's.
func (c Canary) addProbe(pod *corev1.Pod) {
	probe := c.container(probeContainer, c.InstallerImage, hostpath.ImageInstaller, "probe", "--result-file", corev1.TerminationMessagePathDefault)
	if c.Probe.Resource != "" {
		probe.Command = append(probe.Command,
			literal("--resource="+string(c.Probe.Resource), "--broker="+c.Probe.Broker.URL, "--broker-ca="+c.Probe.Broker.CAs)...)
		// The key broker's name must resolve as it does for users' pods.
		pod.Spec.DNSPolicy = corev1.DNSClusterFirst
	}
	if c.Probe.CommandLine != "" {
		probe.Command = append(probe.Command, literal("--command-line="+c.Probe.CommandLine)...)
	}
	if c.Probe.InitData != "" {
		pod.Annotations[initdata.Annotation] = c.Probe.InitData
	}
	if c.Image != "" || len(c.Command) > 0 {
		pod.Spec.Containers = append(pod.Spec.Containers, probe)
		return
	}
	probe.Resources = pod.Spec.Containers[0].Resources
	pod.Spec.Containers[0] = probe
}

// ProbeOutcome is zero until the probe has ended, or has failed to start.
type ProbeOutcome struct {
	Ended bool
	// Failure is empty if the probe got what it was to fetch.
	Failure     string
	CommandLine string
}

func readProbe(progress CanaryProgress, state corev1.ContainerState) ProbeOutcome {
	switch progress.Stage {
	case CanaryImageUnusable, CanaryNotStarted:
		return ProbeOutcome{Ended: true,
			Failure: "its container did not start, as when a guest cannot pull the image or fetch its image policy: " + progress.Message}
	case CanarySucceeded, CanaryExitedBadly:
	default:
		return ProbeOutcome{}
	}
	report := result.DecodeGuestReport(state.Terminated.Message)
	outcome := ProbeOutcome{Ended: true, CommandLine: report.CommandLine}
	switch state.Terminated.ExitCode {
	case 0, result.ExitOtherCommandLine:
	case result.ExitNoResource:
		outcome.Failure = cmp.Or(report.Error, "the key broker refused, or the guest could not reach it; the agent policy hides which")
	case result.ExitNoGuestAPI:
		outcome.Failure = "the guest serves no attestation API, so its image has no guest components, or agent.guest_components_procs turns them off"
	default:
		outcome.Failure = progress.Message
	}
	return outcome
}
