package render

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// job is one CcRuntime on its way to files, with what was found wrong for the formats asked.
type job struct {
	cr        *v1beta1.CcRuntime
	resolved  resolve.Resolved
	options   Options
	placement placement
	findings  resolve.Findings
}

func newJob(cr *v1beta1.CcRuntime, options Options, formats []Format) *job {
	j := &job{cr: cr, options: options}
	j.resolved, j.findings = resolve.Resolve(cr)
	wants := func(some ...Format) bool {
		return slices.ContainsFunc(some, func(f Format) bool { return slices.Contains(formats, f) })
	}
	if j.resolved.Custom {
		if slices.ContainsFunc(formats, func(f Format) bool { return f != ImageSet }) {
			j.refuse(resolve.CustomField(cr), "makes this a custom payload, whose own pods install it, so there are no files to render: "+
				"apply the CcRuntime to a cluster that runs the operator")
		}
		return j
	}
	j.checkImages(wants(Manifests, Butane, Ignition, HyperShift, Images, ImageSet))
	if wants(Manifests, Butane, Ignition, HyperShift) {
		j.checkMachineConfig()
	}
	if wants(Manifests, Butane, Ignition, HyperShift, RuntimeClasses) {
		j.checkPodPolicy()
	}
	if wants(Manifests, Butane, RuntimeClasses) {
		j.place(wants(Manifests, Butane))
	}
	if wants(Manifests, RuntimeClasses) {
		j.selectClassNodes()
		j.checkHardware()
	}
	if wants(HyperShift) {
		j.checkHyperShift()
	}
	if wants(Ignition) && !wants(Manifests) {
		j.checkIgnition()
	}
	const path = "spec.openshift.updateStrategy"
	switch {
	case !j.restartsRuntime():
	case machineconfig.Options(options).PredatesPolicies():
		j.refuse(path, "RestartRuntime needs OpenShift 4.17 or later, not %s: set it to Reboot", options.OpenShiftVersion)
	case wants(HyperShift):
		j.warn(path, "has no effect on a NodePool, which has no node disruption policy: remove it")
	case wants(Manifests) && !wants(Policy):
		j.warn(path, "RestartRuntime needs the node disruption policy, which cannot be applied with the manifests: "+
			"render with --output-dir, or once more with -o policy")
	}
	return j
}

func (j *job) restartsRuntime() bool {
	return j.cr.Spec.OpenShift.UpdateStrategy == v1beta1.UpdateByRestart
}

func (j *job) refuse(path, format string, args ...any) {
	j.findings.Errors = append(j.findings.Errors, resolve.Finding{Field: path, Message: fmt.Sprintf(format, args...)})
}

func (j *job) warn(path, format string, args ...any) {
	j.findings.Warnings = append(j.findings.Warnings, resolve.Finding{Field: path, Message: fmt.Sprintf(format, args...)})
}

func (j *job) checkImages(withInstaller bool) {
	images := resolve.NodeImages(&j.cr.Spec)
	own, option := j.resolved.Spec.InstallerImage, j.options.InstallerImage
	installerPath := field.NewPath("spec", "installerImage")
	if own == "" && withInstaller {
		images = append(images, resolve.Image{Field: installerPath, Reference: cmp.Or(option, names.DefaultImage)})
	}
	if own != "" && option != "" && own != option {
		j.warn(installerPath.String(), "wins over --installer-image: remove one of the two")
	}
	for _, image := range images {
		registry, _, qualified := strings.Cut(image.Reference, "/")
		switch {
		case image.Reference == names.DefaultImage:
			j.warn(image.Field.String(), "nodes cannot pull the default installer image, %s: "+
				"push it with `make image-push IMG=...`, and name it here or with --installer-image", image.Reference)
		case qualified && isLoopback(registry):
			j.warn(image.Field.String(), "nodes cannot pull %s unless each runs that registry itself: name a registry that they reach", image.Reference)
		case !qualified || !strings.ContainsAny(registry, ".:"):
			j.warn(image.Field.String(), "nodes cannot pull %s reliably, because it names no registry: start it with one, such as quay.io/", image.Reference)
		default:
			j.findings.Warnings = append(j.findings.Warnings, resolve.TagWarnings([]resolve.Image{image})...)
		}
	}
}

func isLoopback(registry string) bool {
	host, _, _ := strings.Cut(registry, ":")
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// checkMachineConfig names what only the operator, or only containerd, would act on.
func (j *job) checkMachineConfig() {
	spec := &j.cr.Spec
	if spec.InstallMethod == v1beta1.MethodDaemonSet {
		j.refuse("spec.installMethod", "is DaemonSet, which needs the operator, and a MachineConfig would reboot the nodes: "+
			"apply the CcRuntime to the cluster, or remove this field")
	}
	j.findings.Warnings = append(j.findings.Warnings, resolve.AutoWarnings(j.cr, v1beta1.MethodMachineConfig)...)
	const idle = "has no effect without the operator: "
	hasOperator := spec.InstallMethod == v1beta1.MethodExternal
	if len(spec.StartupTaints) > 0 && !hasOperator {
		j.warn("spec.startupTaints", idle+"nothing will lift these taints")
	}
	if spec.Attestation != nil && spec.Attestation.CanaryResource != "" && !hasOperator {
		j.warn("spec.attestation.canaryResource", idle+"nothing will run a canary")
	}
	if crio.HasDefaultAnnotations(j.resolved.Spec) && machineconfig.Options(j.options).PredatesDefaultAnnotations() {
		j.warn("spec.attestation", "the CRI-O of OpenShift %s cannot give pods the initdata by default: %s", j.options.OpenShiftVersion, initdata.AddAdvice)
	}
	if len(spec.CcTolerations) > 0 {
		j.warn("spec.ccTolerations", idle+"a MachineConfig reaches its pool whatever the taints")
	}
	if j.resolved.PullSecret != "" {
		j.warn("spec.config.imagePullSecret", idle+"nodes pull with the cluster's global pull secret, so add the registry there")
	}
	if j.resolved.PullPolicy != corev1.PullIfNotPresent {
		j.warn("spec.config.imagePullPolicy", idle+"a node pulls an image only if it lacks it")
	}
	if j.resolved.InstallDone != (resolve.Label{Key: resolve.KataDoneKey, Value: "true"}) && !hasOperator {
		j.warn("spec.config.installDoneLabel", idle+"nothing will label the nodes")
	}

	var hostPull []string
	for _, class := range j.resolved.Spec.Classes {
		if class.Snapshotter != "" && !class.GuestPull && !class.ForceGuestPull {
			hostPull = append(hostPull, class.Name)
		}
	}
	if len(hostPull) > 0 {
		j.warn("spec.config.runtimeClasses", "snapshotter has no effect on CRI-O (%s): "+
			"set pulltype to guest-pull where the guest must pull its images", strings.Join(hostPull, ", "))
	}
}

// checkPodPolicy is about an OpenShift that cannot take the policy.
func (j *job) checkPodPolicy() {
	if !machineconfig.Options(j.options).PredatesAdmissionPolicies() {
		return
	}
	if risk := resolve.ConfigPathRisk(j.cr); risk != nil {
		j.findings.Errors = append(j.findings.Errors, *risk)
	}
	j.warn("spec.config.runtimeClasses",
		"OpenShift %s has no ValidatingAdmissionPolicy API, so any pod's author can weaken the sandbox with Kata's annotations: "+
			"refuse them with an admission webhook, or upgrade to 4.17 and render again", j.options.OpenShiftVersion)
}

// checkHardware warns where nothing keeps a confidential class to the nodes that have its TEE.
func (j *job) checkHardware() {
	var unguarded []string
	tees := map[result.Feature]bool{}
	for _, class := range j.resolved.Classes {
		if tee := class.Shim.TEE; tee != "" {
			tees[tee] = true
			if len(class.NodeSelector)+len(class.GPUSelector) == 0 {
				unguarded = append(unguarded, class.Name)
			}
		}
	}
	if len(unguarded) > 0 && (len(tees) > 1 || !narrowsWorkers(j.cr.Spec.CcNodeSelector)) {
		j.warn("spec.config.runtimeClasses", "without the operator, nothing keeps %s off nodes that lack the hardware: "+
			"give each a nodeSelector, such as a label from Node Feature Discovery", strings.Join(unguarded, ", "))
	}
}

func (j *job) checkHyperShift() {
	if role := cmp.Or(j.options.Role, j.cr.Spec.OpenShift.Pool, names.Worker); role != names.Worker {
		j.refuse("spec.openshift.pool", "a NodePool has only the role worker, not %s: remove this field and --role", role)
	}
	if j.cr.Spec.Suspend {
		j.refuse("spec.suspend", "cannot hold back a NodePool: remove it, and set the NodePool's spec.pausedUntil if you want to wait")
	}
	if j.cr.Spec.Rollout.MaxUnavailable != nil {
		j.warn("spec.rollout.maxUnavailable", "does not pace a NodePool: set that in its spec.management")
	}
	if narrowsWorkers(j.cr.Spec.CcNodeSelector) {
		j.warn(selectorPath, "does not choose the nodes of a NodePool, which all get the runtime: "+
			"put its labels in the NodePool's spec.nodeLabels, for the RuntimeClasses to select")
	}
}

func (j *job) checkIgnition() {
	const lost = "is not part of an Ignition config: use the MachineConfig, or "
	if len(j.resolved.Spec.KernelArguments) > 0 {
		j.warn("spec.openshift.kernelArguments", lost+"add them with rpm-ostree kargs")
	}
	if j.resolved.Spec.OSNative {
		j.warn("spec.config.installType", "the extension "+lost+"install the kata-containers package")
	}
}
