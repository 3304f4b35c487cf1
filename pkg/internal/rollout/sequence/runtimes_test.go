package sequence

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
)

const (
	namespace = "confidential-containers-system"

	installerV1, installerV2 = "registry.example/ccruntime:1", "registry.example/ccruntime:2"
	payloadV1, payloadV2     = "registry.example/kata:1", "registry.example/kata:2"
	enclaveV1, enclaveV2     = "registry.example/enclave-cc:1", "registry.example/enclave-cc:2"
	// payloadBroken installs, and its shim then starts no pod on any node.
	payloadBroken = "registry.example/kata:broken"
	// payloadBreaksTDX works but for its TDX shim.
	payloadBreaksTDX = "registry.example/kata:no-tdx"
	// The registry serves neither of these.
	payloadTypo, enclaveTypo = "registry.example/kata:typo", "registry.example/enclave-cc:typo"

	qemu, clh, enclave = "kata-qemu", "kata-clh", "enclave-cc"
	tdx, se            = "kata-qemu-tdx", "kata-qemu-se"
	// No payload has the class qemuTypo. alias is the RuntimeClass that stands for the default class.
	qemuTypo, alias = "kata-qmeu", "kata"

	workerLabel = mco.NodeRole + mco.Worker
	// asWorker and the like are labels for addNode.
	asWorker, asMaster, asInfra = workerLabel + "=", mco.NodeRole + "master=", mco.NodeRole + "infra="
	inTeamA                     = teamLabel + "=a"
	// teamLabel is how an admin picks nodes for a CcRuntime. Its values are "a" and "b".
	teamLabel = "team"
	// kataDoneLabel and enclaveDoneLabel are "true" on installed nodes.
	kataDoneLabel, enclaveDoneLabel = "katacontainers.io/kata-runtime", "confidentialcontainers.org/enclave-cc"
)

// change is one edit to a CcRuntime.
type change func(*v1beta1.CcRuntime)

// untriable makes an update one that no node can try beside what it runs, so that it is tested only after the switch.
func untriable(cr *v1beta1.CcRuntime) {
	cr.Spec.SELinux.FileContexts = []v1beta1.FileContext{{Path: "/opt/kata/share/extra", Type: "bin_t"}}
}

// triable undoes that.
func triable(cr *v1beta1.CcRuntime) { cr.Spec.SELinux.FileContexts = nil }

func payload(image v1beta1.ImageReference) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Config.PayloadImage = image }
}

func classes(names ...v1beta1.ClassName) change {
	return func(cr *v1beta1.CcRuntime) {
		cr.Spec.Config.RuntimeClasses = nil
		for _, name := range names {
			cr.Spec.Config.RuntimeClasses = append(cr.Spec.Config.RuntimeClasses, v1beta1.RuntimeClass{Name: name})
		}
	}
}

func forTeam(team string) change {
	return func(cr *v1beta1.CcRuntime) {
		cr.Spec.CcNodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{teamLabel: team}}
	}
}

// selecting takes a selector in kubectl's syntax.
func selecting(selector string) change {
	parsed, err := metav1.ParseToLabelSelector(selector)
	if err != nil {
		panic(err)
	}
	return func(cr *v1beta1.CcRuntime) { cr.Spec.CcNodeSelector = parsed }
}

func inPool(name string) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.OpenShift.Pool = name }
}

func installedBy(method v1beta1.InstallMethod) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.InstallMethod = method }
}

func withAlias(class string) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Config.DefaultRuntimeClassName = class }
}

func forAllWorkers(cr *v1beta1.CcRuntime) { cr.Spec.CcNodeSelector = nil }

func atOnce(limit string) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.MaxUnavailable = new(intstr.Parse(limit)) }
}

func suspended(suspend bool) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Suspend = suspend }
}

func annotated(key, value string) change {
	return func(cr *v1beta1.CcRuntime) { metav1.SetMetaDataAnnotation(&cr.ObjectMeta, key, value) }
}

func approving(revision string) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Approve = revision }
}

func halting(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.OnFailure = v1beta1.FailureHalt }

// nightly opens a window at 20:00 UTC for three hours. The cluster's clock starts outside it.
func nightly(cr *v1beta1.CcRuntime) {
	cr.Spec.Rollout.Windows = []v1beta1.Window{{Schedule: "0 20 * * *", Duration: "3h"}}
}

func anyTime(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Windows = nil }

// customPayload has every stage: both hooks, an uninstall and a clean-up.
func customPayload(cr *v1beta1.CcRuntime) {
	classes(enclave)(cr)
	cr.Spec.RuntimeName = v1beta1.RuntimeEnclaveCC
	config := &cr.Spec.Config
	config.PayloadImage = enclaveV1
	config.InstallCmd, config.UninstallCmd, config.CleanupCmd = []string{"/deploy", "install"}, []string{"/deploy", "cleanup"}, []string{"/deploy", "reset"}
	config.PreInstall.Image, config.PostUninstall.Image = "registry.example/prepare:1", "registry.example/prepare:1"
}

func newRuntime(name string, changes ...change) *v1beta1.CcRuntime {
	cr := &v1beta1.CcRuntime{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, apply := range append([]change{payload(payloadV1), classes(qemu)}, changes...) {
		apply(cr)
	}
	return cr
}

func isCustom(cr *v1beta1.CcRuntime) bool { return len(cr.Spec.Config.InstallCmd) > 0 }

func listsClass(cr *v1beta1.CcRuntime, name string) bool {
	return slices.ContainsFunc(cr.Spec.Config.RuntimeClasses, func(class v1beta1.RuntimeClass) bool { return string(class.Name) == name })
}

func isSuspended(cr *v1beta1.CcRuntime) bool { return cr.Spec.Suspend && cr.DeletionTimestamp == nil }

// selects takes the default selector to mean the worker role, and a pool to have the nodes of its role.
func selects(cr *v1beta1.CcRuntime, nodeLabels labels.Set) bool {
	selector := cr.Spec.CcNodeSelector
	switch {
	case selector == nil:
		return nodeLabels.Has(mco.NodeRole + cmp.Or(cr.Spec.OpenShift.Pool, mco.Worker))
	case len(selector.MatchExpressions) == 0:
		// This is asked after every move, and parsing is slow.
		return labels.SelectorFromValidatedSet(selector.MatchLabels).Matches(nodeLabels)
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(nodeLabels)
}
