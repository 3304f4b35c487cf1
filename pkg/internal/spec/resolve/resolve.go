package resolve

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// MaxSpecBytes bounds an encoded node spec, so that its MachineConfig fits the
// annotation in which `oc apply` keeps a copy.
const MaxSpecBytes = 128 << 10

var (
	specPath   = field.NewPath("spec")
	configPath = specPath.Child("config")
)

// Resolve checks a CcRuntime and fills in its defaults. It leaves to the CRD
// what the CRD checks. The result is as complete as the input allows even where
// there are errors, so that an invalid CcRuntime can still be removed.
func Resolve(cr *v1beta1.CcRuntime) (Resolved, Findings) {
	f := &Findings{}
	spec := &cr.Spec
	customBy := CustomField(cr)
	r := Resolved{
		RuntimeName: cmp.Or(spec.RuntimeName, v1beta1.RuntimeKata),
		Custom:      customBy != "",
		PullSecret:  resolvePullSecret(f, &spec.Config),
	}
	checkScheduling(f, spec)
	checkImages(f, spec)
	checkMethod(f, cr, r.Custom)
	checkIdleHooks(f, &spec.Config)
	r.InstallDone, r.UninstallDone = resolveDoneLabels(f, spec, r.Custom)

	classes := resolveDeclaredClasses(f, &spec.Config, r.Custom)
	if r.Custom {
		r.PullPolicy = cmp.Or(spec.Config.ImagePullPolicy, corev1.PullAlways)
		checkCustom(f, cr, customBy, classes)
		r.Attestation = resolveAttestation(f, spec, nodespec.Spec{})
	} else {
		r.PullPolicy = cmp.Or(spec.Config.ImagePullPolicy, corev1.PullIfNotPresent)
		r.Spec, r.Attestation = resolveNodeSpec(f, spec, classes)
		r.Inputs = inputsOf(spec)
	}
	for _, class := range classes {
		resolved := resolveRuntimeClass(f, class, spec.CcNodeSelector, r.Custom)
		resolved.PermittedAnnotations = resolvePermittedAnnotations(f, class, r.Spec)
		r.Classes = append(r.Classes, resolved)
	}
	r.Alias = resolveAlias(f, &spec.Config, classes, r.Custom)
	r.Windows = resolveWindows(f, spec.Rollout.Windows)
	checkCanary(f, spec.Rollout.Canary, r.Classes)
	f.Sort()
	return r, *f
}

func resolveNodeSpec(f *Findings, spec *v1beta1.CcRuntimeSpec, classes []declaredClass) (nodespec.Spec, *Attestation) {
	config := &spec.Config
	node := nodespec.Spec{
		Version:          nodespec.Version,
		PayloadImage:     string(config.PayloadImage),
		InstallerImage:   string(spec.InstallerImage),
		RuntimeImage:     string(config.RuntimeImage),
		GuestKernelImage: string(config.GuestKernelImage),
		GuestInitrdImage: string(config.GuestInitrdImage),
		Debug:            config.Debug,
		FileContexts:     fileContexts(spec.SELinux.FileContexts),
		KernelArguments:  resolveKernelArguments(f, spec.OpenShift.KernelArguments),
		Workloads:        resolveWorkloads(f, spec.CRIO.Workloads),
		SubIDs:           resolveSubIDs(f, spec.CRIO.SubIDs),
	}
	if spec.RuntimeName == v1beta1.RuntimeEnclaveCC {
		f.refuse(configPath.Child("installCmd"), "enclave-cc installs itself: give its payload's own command, such as [/opt/enclave-cc-artifacts/scripts/enclave-cc-deploy.sh, install]")
	}
	for _, class := range classes {
		node.Classes = append(node.Classes, resolveHandler(f, class))
	}
	if config.InstallType == v1beta1.InstallOSNative {
		node.OSNative, node.PayloadImage = true, ""
		checkOSNative(f, config, classes)
	}
	variables := readEnvironment(f, config, &node)
	attestation := resolveAttestation(f, spec, node)
	node = withInitData(f, node, classes, attestation)
	node = withClassDefaults(node)
	variables.checkSnapshotters(node)
	checkReplacedVolumes(f, config)
	for _, class := range classes {
		checkKata(f, class, node.KataRelease())
	}
	checkSize(f, node)
	node = variables.withNydusDecided(node)
	return withHooksNydus(node, string(config.PreInstall.Image)), attestation
}

func checkSize(f *Findings, node nodespec.Spec) {
	size := len(node.Encode())
	if size > MaxSpecBytes {
		f.refuse(configPath, "the node spec would take %d KiB, over the limit of %d KiB: shorten the classes' kataConfig", size>>10, MaxSpecBytes>>10)
	} else if node.InitData != "" {
		// CRI-O's drop-in repeats the initdata for each class.
		size += len(crio.DropIn(node, node.Handlers(), crio.Overlay))
		if size > MaxSpecBytes {
			f.refuse(attestationPath, "the nodes' files would take %d KiB, over the limit of %d KiB: shorten the initdata, or list fewer confidential classes", size>>10, MaxSpecBytes>>10)
		}
	}
}

func checkOSNative(f *Findings, config *v1beta1.InstallConfig, classes []declaredClass) {
	f.warn(configPath.Child("payloadImage"), "is not used: with installType osnative, Kata comes from the OS image")
	if config.RuntimeImage != "" {
		f.refuse(configPath.Child("runtimeImage"), "cannot replace the files of the OS image: remove it, or set installType to bundle")
	}
	for _, class := range classes {
		if classPrefix+class.shim().Name != defaultClass {
			f.refuse(class.namePath, "installType osnative serves only %s and other classes of its shim: remove %s, or set installType to bundle", defaultClass, class.name())
		}
	}
}

func resolvePullSecret(f *Findings, config *v1beta1.InstallConfig) string {
	secret, path := config.ImagePullSecret, configPath.Child("imagePullSecret")
	legacy, legacyPath := config.LegacyImagePullSecret, configPath.Child("ImagePullSecret")
	switch {
	case secret == nil:
		secret, path = legacy, legacyPath
	case legacy != nil && legacy.Name != secret.Name:
		f.warn(legacyPath, "has no effect together with imagePullSecret: remove it")
	}
	if secret == nil || secret.Name == "" {
		return ""
	}
	f.refuseEach(path.Child("name"), secret.Name, validation.IsDNS1123Subdomain(secret.Name))
	return secret.Name
}

func checkMethod(f *Findings, cr *v1beta1.CcRuntime, custom bool) {
	spec := &cr.Spec
	if spec.Config.OSNativeRepo != "" {
		f.warn(configPath.Child("osNativeRepo"), "has no effect, because extensions come with the OS image: remove it")
	}
	daemonSet := spec.InstallMethod == v1beta1.MethodDaemonSet
	if daemonSet && !custom {
		for _, path := range MachineConfigFields(cr) {
			f.Errors = append(f.Errors, Finding{path, "needs a MachineConfig: remove it, or set spec.installMethod to MachineConfig"})
		}
	}
	f.Warnings = append(f.Warnings, idleRolloutFields(spec, spec.InstallMethod, custom)...)
	if spec.Rollout.MaxUnavailable != nil && spec.OpenShift.Pool != "" {
		f.warn(specPath.Child("rollout", "maxUnavailable"), "does not limit reboots in pool %s, which keeps its own limit: set spec.maxUnavailable on that pool", spec.OpenShift.Pool)
	}
}

// AutoWarnings are those that follow once installMethod Auto has come to mean a method.
func AutoWarnings(cr *v1beta1.CcRuntime, chosen v1beta1.InstallMethod) []Finding {
	if cr.Spec.InstallMethod == chosen {
		return nil // Resolve has given them.
	}
	return idleRolloutFields(&cr.Spec, chosen, false)
}

func idleRolloutFields(spec *v1beta1.CcRuntimeSpec, method v1beta1.InstallMethod, custom bool) []Finding {
	var f Findings
	rollout := spec.Rollout
	if custom {
		for _, path := range pathsInUse(map[string]bool{
			"skipPreflight": rollout.SkipPreflight, "onFailure": rollout.OnFailure != "", "approval": rollout.Approval != "",
			"canary": !reflect.ValueOf(rollout.Canary).IsZero(),
		}) {
			f.warn(rolloutPath.Child(path), "has no effect with a custom payload: remove it")
		}
	}
	if method == v1beta1.MethodExternal {
		for _, path := range pathsInUse(map[string]bool{
			"skipPreflight": rollout.SkipPreflight, "onFailure": rollout.OnFailure != "", "approval": rollout.Approval != "",
			"windows": len(rollout.Windows) > 0, "restartTimeoutSeconds": rollout.RestartTimeoutSeconds != 0,
		}) {
			f.warn(rolloutPath.Child(path), "has no effect with spec.installMethod External, which rolls nothing out: remove it")
		}
	}
	if rollout.RestartTimeoutSeconds != 0 && (method == v1beta1.MethodMachineConfig || custom) {
		f.warn(specPath.Child("rollout", "restartTimeoutSeconds"), "has no effect with a MachineConfig or a custom payload: remove it")
	}
	if spec.OpenShift.UpdateStrategy == v1beta1.UpdateByRestart && (method == v1beta1.MethodDaemonSet || custom) {
		f.warn(specPath.Child("openshift", "updateStrategy"), "has no effect with the DaemonSet method or a custom payload: remove it")
	}
	hasNoPool := method == v1beta1.MethodDaemonSet || method == v1beta1.MethodExternal || custom
	if spec.OpenShift.Paused != nil && hasNoPool {
		f.warn(specPath.Child("openshift", "paused"), "has no effect without a MachineConfigPool: to stop all changes, set spec.suspend")
	}
	return f.Warnings
}

// MachineConfigFields lists the paths of the fields in use that only a
// MachineConfig can carry.
func MachineConfigFields(cr *v1beta1.CcRuntime) []string {
	spec := &cr.Spec
	return pathsInUse(map[string]bool{
		"spec.openshift.pool":            spec.OpenShift.Pool != "",
		"spec.openshift.kernelArguments": len(spec.OpenShift.KernelArguments) > 0,
		"spec.crio.subIDs":               len(spec.CRIO.SubIDs) > 0,
		"spec.config.installType":        spec.Config.InstallType == v1beta1.InstallOSNative,
	})
}

func pathsInUse(fields map[string]bool) []string {
	var paths []string
	for path, used := range fields {
		if used {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
