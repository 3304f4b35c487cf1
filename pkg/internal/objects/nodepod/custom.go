package nodepod

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// Stage is one DaemonSet of a custom payload.
type Stage string

// The stages, in order.
const (
	PreInstall Stage = "pre-install"
	Install    Stage = "install"
	Uninstall  Stage = "uninstall"
	// Cleanup usually restarts the runtime. As a preStop hook that would cut its
	// own run short, and the kubelet would begin it again, without end.
	Cleanup       Stage = "cleanup"
	PostUninstall Stage = "post-uninstall"
)

const hookScripts = "/opt/confidential-containers-pre-install-artifacts/scripts/"

// Payload is a custom payload with its hooks.
type Payload struct {
	Settings
	Config v1beta1.InstallConfig
	// IdleImage is our own, for a pod whose work is done in an init container.
	IdleImage string
}

// Has reports whether the payload has a stage.
func (p Payload) Has(stage Stage) bool {
	switch stage {
	case PreInstall:
		return p.Config.PreInstall.Image != ""
	case PostUninstall:
		return p.Config.PostUninstall.Image != ""
	case Uninstall:
		return len(p.Config.UninstallCmd) > 0
	case Cleanup:
		return len(p.Config.CleanupCmd) > 0
	default:
		return true
	}
}

// Removes reports whether the stage belongs to a removal.
func (s Stage) Removes() bool { return s != PreInstall && s != Install }

// DaemonSet builds a stage's DaemonSet. Its task label changes with what the
// pods do, and not with where they run.
func (p Payload) DaemonSet(stage Stage, nodes []corev1.NodeSelectorTerm) *appsv1.DaemonSet {
	container, volumes := p.work(stage)
	container.Name = string(stage)
	container.ImagePullPolicy = p.PullPolicy
	container.SecurityContext = privileged()
	container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	pod := corev1.PodSpec{
		ServiceAccountName:           names.PayloadAccount,
		AutomountServiceAccountToken: ptr.To(true),
		HostPID:                      true,
		Containers:                   []corev1.Container{container},
		Volumes:                      volumes,
	}
	task := string(stage) + "-" + names.Digest(pod)
	if stage == Cleanup {
		// An init container that succeeds is not run again.
		pod.InitContainers = pod.Containers
		pod.Containers = []corev1.Container{p.container("idle", p.IdleImage, hostpath.ImageInstaller, "idle")}
	}
	pod.ImagePullSecrets = p.pullSecrets()
	pod.Affinity = affinity(nodes)
	pod.Tolerations = p.Tolerations
	if stage.Removes() {
		pod.Tolerations = append([]corev1.Toleration{{Operator: corev1.TolerationOpExists}}, p.Tolerations...)
	}
	return p.daemonSet(DaemonSetName(p.Owner, string(stage)), task, pod)
}

func (p Payload) work(stage Stage) (corev1.Container, []corev1.Volume) {
	switch stage {
	case PreInstall:
		return p.hook(stage, p.Config.PreInstall)
	case PostUninstall:
		return p.hook(stage, p.Config.PostUninstall)
	}
	container := corev1.Container{
		Image:        string(p.Config.PayloadImage),
		Command:      p.Config.InstallCmd,
		Env:          lastWins(p.payloadEnv(), p.Config.EnvironmentVariables),
		VolumeMounts: p.Config.InstallerVolumeMounts,
	}
	if stage == Uninstall {
		container.Command = p.Config.UninstallCmd
	}
	if stage == Cleanup {
		container.Command = p.Config.CleanupCmd
	}
	return container, p.Config.InstallerVolumes
}

func (p Payload) hook(stage Stage, hook v1beta1.Hook) (corev1.Container, []corev1.Volume) {
	command := hook.Cmd
	if len(command) == 0 {
		command = []string{"/bin/sh", "-c", hookScripts + string(stage) + ".sh"}
	}
	return corev1.Container{
		Image:        string(hook.Image),
		Command:      command,
		Env:          lastWins([]corev1.EnvVar{nodeNameEnv()}, p.Config.EnvironmentVariables, hook.EnvironmentVariables),
		VolumeMounts: hook.VolumeMounts,
	}, hook.Volumes
}

func (p Payload) payloadEnv() []corev1.EnvVar {
	classes := slices.Clone(p.Config.RuntimeClasses)
	if len(classes) == 0 {
		for _, name := range p.Config.RuntimeClassNames {
			classes = append(classes, v1beta1.RuntimeClass{Name: name})
		}
	}
	// Sorted, so that reordering the classes reinstalls nothing.
	slices.SortFunc(classes, func(a, b v1beta1.RuntimeClass) int { return strings.Compare(string(a.Name), string(b.Name)) })
	var shims, snapshotters, pullTypes []string
	for _, class := range classes {
		shim := strings.TrimPrefix(string(class.Name), "kata-")
		shims = append(shims, shim)
		if class.Snapshotter != "" {
			snapshotters = append(snapshotters, shim+":"+class.Snapshotter)
		}
		if class.PullType != "" {
			pullTypes = append(pullTypes, shim+":"+class.PullType)
		}
	}
	defaultShim, aliased := strings.CutPrefix(p.Config.DefaultRuntimeClassName, "kata-")
	if !aliased {
		defaultShim = ""
	}
	return []corev1.EnvVar{
		nodeNameEnv(),
		{Name: "DEBUG", Value: strconv.FormatBool(p.Config.Debug)},
		{Name: "SHIMS", Value: strings.Join(shims, " ")},
		{Name: "DEFAULT_SHIM", Value: defaultShim},
		{Name: "CREATE_RUNTIMECLASSES", Value: "true"},
		{Name: "CREATE_DEFAULT_RUNTIMECLASS", Value: strconv.FormatBool(aliased)},
		{Name: "SNAPSHOTTER_HANDLER_MAPPING", Value: strings.Join(snapshotters, ",")},
		{Name: "PULL_TYPE_MAPPING", Value: strings.Join(pullTypes, ",")},
	}
}

func nodeNameEnv() corev1.EnvVar {
	return corev1.EnvVar{Name: "NODE_NAME", ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "spec.nodeName"},
	}}
}

// lastWins joins lists of variables, giving each name its last value.
func lastWins(lists ...[]corev1.EnvVar) []corev1.EnvVar {
	var joined []corev1.EnvVar
	for _, variable := range slices.Concat(lists...) {
		if i := slices.IndexFunc(joined, func(v corev1.EnvVar) bool { return v.Name == variable.Name }); i >= 0 {
			joined[i] = variable
		} else {
			joined = append(joined, variable)
		}
	}
	return joined
}
