// Package nodepod builds the DaemonSets that work on nodes, and reads what their pods report.
package nodepod

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

const (
	installerContainer = "installer"
	copyContainer      = "copy"

	sharedDir       = "/ccruntime"
	sharedInstaller = sharedDir + "/ccruntime-node"
	overridesDir    = sharedDir + "/overrides"
	specDir         = "/ccruntime-spec"
	specFile        = "nodespec.json"
	hostDir         = "/host"

	unprivilegedUser = 65532
	requiredSCC      = "openshift.io/required-scc"
)

// Settings are what all of a CcRuntime's node pods share.
type Settings struct {
	Namespace, Owner string
	PullSecret       string
	PullPolicy       corev1.PullPolicy
	Tolerations      []corev1.Toleration
}

// Task is one run of ccruntime-node, on any number of nodes. Each task has a
// DaemonSet of its own, so neither a reboot nor a recreated pod can take a node
// to a revision that it was not admitted to.
type Task struct {
	Settings
	Action         result.Action
	InstallerImage string
	// Spec is the input of preflight, stage and apply.
	Spec nodespec.Spec
	// Subject tells apart tasks whose commands are the same, such as verifying two configs.
	Subject string
	Retry   string
	Adopt   bool
	// RestartTimeout is zero for the installer's default.
	RestartTimeout time.Duration
	// FromTree leaves the payload out of the pod, so that the kubelet neither pulls nor keeps it. It is no part of the ID.
	FromTree bool
	// Nodes, if set, replaces admission by label.
	Nodes []corev1.NodeSelectorTerm
}

// ID changes with anything that should run the task again.
func (t Task) ID() string {
	t.FromTree = false
	return string(t.Action) + "-" + names.Digest(struct {
		Pod                      corev1.PodSpec
		Revision, Subject, Retry string
		Nodes                    []corev1.NodeSelectorTerm
	}{t.podSpec("", t.Spec.PayloadImage), t.Spec.Revision(), t.Subject, t.Retry, t.Nodes})
}

// fromTreeSuffix keeps the longest DaemonSet name within a label value.
const fromTreeSuffix = "-own"

// Label is the value of the node label that admits a node to the task.
func (t Task) Label() string {
	if t.FromTree {
		return t.ID() + fromTreeSuffix
	}
	return t.ID()
}

// SplitLabel undoes Label.
func SplitLabel(label string) (id string, fromTree bool) {
	return strings.CutSuffix(label, fromTreeSuffix)
}

// ActionOf returns the action of a task ID.
func ActionOf(id string) result.Action {
	action, _, _ := strings.Cut(id, "-")
	return result.Action(action)
}

// DaemonSetName names the DaemonSet, and the ConfigMap, of a task or stage.
func DaemonSetName(owner, task string) string { return "ccruntime-" + owner + "-" + task }

// DaemonSet builds the task's DaemonSet. A pinned payload replaces the spec's.
func (t Task) DaemonSet(pinnedPayload string) *appsv1.DaemonSet {
	id := t.Label()
	name := DaemonSetName(t.Owner, id)
	if pinnedPayload == "" {
		pinnedPayload = t.Spec.PayloadImage
	}
	pod := t.podSpec(name, pinnedPayload)
	switch {
	case t.Nodes != nil:
		pod.Affinity = affinity(t.Nodes)
	case t.Action == result.Stage:
		// The node keeps its own task meanwhile.
		pod.NodeSelector = map[string]string{v1beta1.LabelOwner: t.Owner, v1beta1.LabelNext: id}
	default:
		pod.NodeSelector = map[string]string{v1beta1.LabelOwner: t.Owner, v1beta1.LabelTask: id}
	}
	return t.daemonSet(name, id, pod)
}

// ConfigMap holds the node spec. It is nil for tasks that read none.
func (t Task) ConfigMap() *corev1.ConfigMap {
	if !t.readsSpec() {
		return nil
	}
	id := t.Label()
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: t.Namespace, Name: DaemonSetName(t.Owner, id),
			Labels: map[string]string{v1beta1.LabelTask: id},
		},
		Data: map[string]string{specFile: string(t.Spec.Encode())},
	}
}

// SpecIn returns the encoded node spec of a task's ConfigMap, or nothing.
func SpecIn(configMap *corev1.ConfigMap) []byte { return []byte(configMap.Data[specFile]) }

// PayloadOf returns the image in which a task's DaemonSet runs the installer.
func PayloadOf(set *appsv1.DaemonSet) string { return initImage(set, installerContainer) }

// InstallerOf returns the image from which a task's DaemonSet takes the installer.
func InstallerOf(set *appsv1.DaemonSet) string {
	return cmp.Or(initImage(set, copyContainer), initImage(set, installerContainer))
}

func initImage(set *appsv1.DaemonSet, name string) string {
	for _, container := range set.Spec.Template.Spec.InitContainers {
		if container.Name == name {
			return container.Image
		}
	}
	return ""
}

func (t Task) readsSpec() bool {
	return t.Action == result.Preflight || t.Action == result.Stage || t.Action == result.Apply
}

func (t Task) podSpec(configMap, payload string) corev1.PodSpec {
	idle := t.container("idle", t.InstallerImage, hostpath.ImageInstaller, "idle")
	pod := corev1.PodSpec{
		ServiceAccountName:           names.NodeAccount,
		AutomountServiceAccountToken: ptr.To(false),
		EnableServiceLinks:           ptr.To(false),
		// The service manager talks only to processes that it can see.
		HostPID: true,
		// No address is spent, and the pod starts before the pod network does.
		HostNetwork: true,
		DNSPolicy:   corev1.DNSDefault,
		// The planner has weighed the taints; one added later must not evict a pod in mid-change.
		Tolerations:                   append([]corev1.Toleration{{Operator: corev1.TolerationOpExists}}, t.Tolerations...),
		TerminationGracePeriodSeconds: ptr.To[int64](10),
		Containers:                    []corev1.Container{idle},
		Volumes:                       []corev1.Volume{hostVolume()},
		ImagePullSecrets:              t.pullSecrets(),
	}
	installer := t.container(installerContainer, t.InstallerImage, hostpath.ImageInstaller, string(t.Action),
		"--root", hostDir, "--result-file", corev1.TerminationMessagePathDefault)
	installer.SecurityContext = privileged()
	installer.VolumeMounts = []corev1.VolumeMount{{Name: "host", MountPath: hostDir}}
	switch {
	case !t.readsSpec():
	case t.FromTree:
		addSpec(&pod, &installer, configMap)
	default:
		t.addPayload(&pod, &installer, configMap, payload)
	}
	if t.Adopt {
		installer.Command = append(installer.Command, "--adopt")
	}
	if t.Action == result.Apply || t.Action == result.Remove {
		installer.Command = append(installer.Command, t.restartFlags()...)
	}
	if size := result.SizeIn(len(pod.InitContainers) + 1 + len(pod.Containers)); size < result.MaxSize {
		installer.Command = append(installer.Command, "--result-size", strconv.Itoa(size))
	}
	pod.InitContainers = append(pod.InitContainers, installer)
	return pod
}

func hostVolume() corev1.Volume {
	root := corev1.HostPathVolumeSource{Path: "/", Type: ptr.To(corev1.HostPathDirectory)}
	return corev1.Volume{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &root}}
}

func (t Task) restartFlags() (flags []string) {
	retry := t.Retry
	if t.RestartTimeout != 0 {
		flags = append(flags, "--restart-timeout", t.RestartTimeout.String())
		// A change that ran out of time deserves another try with the new limit.
		retry += " " + t.RestartTimeout.String()
	}
	if retry != "" {
		// Hashed, because the kubelet would expand $(...) in the admin's text.
		flags = append(flags, "--retry", names.Hash([]byte(retry)))
	}
	return flags
}

// addPayload moves the installer into the payload image, so that the kubelet does the pull.
func (t Task) addPayload(pod *corev1.PodSpec, installer *corev1.Container, configMap, payload string) {
	shared := corev1.VolumeMount{Name: "shared", MountPath: sharedDir}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "shared", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	copier := t.container(copyContainer, t.InstallerImage, hostpath.ImageInstaller, "copy", sharedInstaller)
	copier.VolumeMounts = []corev1.VolumeMount{shared}
	pod.InitContainers = append(pod.InitContainers, copier)

	for _, override := range [][2]string{
		{"runtime", t.Spec.RuntimeImage}, {"kernel", t.Spec.GuestKernelImage}, {"initrd", t.Spec.GuestInitrdImage}, {"nydus", t.Spec.NydusImage},
	} {
		if kind, image := override[0], override[1]; image != "" {
			exporter := t.container("export-"+kind, image, sharedInstaller, "export", kind, overridesDir)
			// An image's files may be readable by root alone.
			exporter.SecurityContext.RunAsUser, exporter.SecurityContext.RunAsNonRoot = ptr.To[int64](0), nil
			exporter.VolumeMounts = []corev1.VolumeMount{shared}
			pod.InitContainers = append(pod.InitContainers, exporter)
		}
	}

	installer.Command[0] = sharedInstaller
	installer.VolumeMounts = append(installer.VolumeMounts, shared)
	addSpec(pod, installer, configMap)
	if payload != "" {
		installer.Image = payload
		installer.Command = append(installer.Command, "--payload", "/")
	}
	if len(pod.InitContainers) > 1 {
		installer.Command = append(installer.Command, "--overrides", overridesDir)
	}
}

func addSpec(pod *corev1.PodSpec, installer *corev1.Container, configMap string) {
	source := corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "spec", VolumeSource: corev1.VolumeSource{ConfigMap: &source}})
	installer.Command = append(installer.Command, "--spec", specDir+"/"+specFile)
	installer.VolumeMounts = append(installer.VolumeMounts, corev1.VolumeMount{Name: "spec", MountPath: specDir, ReadOnly: true})
}

// container is unprivileged until its caller says otherwise.
func (s Settings) container(name, image string, command ...string) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, Command: command,
		ImagePullPolicy:          s.PullPolicy,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("1m"), corev1.ResourceMemory: resource.MustParse("16Mi"),
		}},
		SecurityContext: &corev1.SecurityContext{
			RunAsUser:                ptr.To[int64](unprivilegedUser),
			RunAsNonRoot:             ptr.To(true),
			AllowPrivilegeEscalation: ptr.To(false),
			ReadOnlyRootFilesystem:   ptr.To(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func privileged() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		Privileged: ptr.To(true),
		RunAsUser:  ptr.To[int64](0),
		// The default container domain may not write to the host.
		SELinuxOptions: &corev1.SELinuxOptions{Type: "spc_t"},
	}
}

func (s Settings) pullSecrets() []corev1.LocalObjectReference {
	if s.PullSecret == "" {
		return nil
	}
	return []corev1.LocalObjectReference{{Name: s.PullSecret}}
}

// daemonSet never replaces pods by itself: the planner sets the pace.
func (s Settings) daemonSet(name, task string, pod corev1.PodSpec) *appsv1.DaemonSet {
	// A kubelet under pressure admits no other pod, not even the one that would free its disk.
	pod.PriorityClassName = "system-node-critical"
	selector := map[string]string{v1beta1.LabelOwner: s.Owner, "name": name}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name, Labels: map[string]string{v1beta1.LabelTask: task}},
		Spec: appsv1.DaemonSetSpec{
			Selector:             &metav1.LabelSelector{MatchLabels: selector},
			UpdateStrategy:       appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
			RevisionHistoryLimit: ptr.To[int32](1),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{
					Labels: map[string]string{
						v1beta1.LabelOwner: s.Owner, "name": selector["name"],
						v1beta1.LabelTask: task, names.ManagedByLabel: names.ManagedByCcRuntime,
					},
					Annotations: map[string]string{requiredSCC: "privileged"},
				},
				Spec: pod,
			},
		},
	}
}

func affinity(terms []corev1.NodeSelectorTerm) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}
}
