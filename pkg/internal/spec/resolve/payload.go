package resolve

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

const (
	stockScript    = "/opt/kata-artifacts/scripts/kata-deploy.sh"
	stockHookDir   = "/opt/confidential-containers-pre-install-artifacts/scripts/"
	stockHookImage = "reqs-payload"
)

// stockHostPaths are what the archived operator's samples mount for the scripts that our installer replaces.
var stockHostPaths = []string{
	"/", "/etc/containerd", "/etc/crio", "/etc/systemd/system", "/opt/confidential-containers", "/opt/kata",
	"/run/systemd", "/usr/local/bin", "/var/lib/containerd-nydus", "/var/run/dbus",
}

type hook struct {
	*v1beta1.Hook
	path   *field.Path
	script string
}

func hooks(config *v1beta1.InstallConfig) []hook {
	return []hook{
		{&config.PreInstall, configPath.Child("preInstall"), stockHookDir + "pre-install.sh"},
		{&config.PostUninstall, configPath.Child("postUninstall"), stockHookDir + "post-uninstall.sh"},
	}
}

// CustomField returns the path of the first field that makes a CcRuntime a
// custom payload, or "" if it is native.
func CustomField(cr *v1beta1.CcRuntime) string {
	config := &cr.Spec.Config
	switch {
	case !isStock(config.InstallCmd, stockScript+" install"):
		return "spec.config.installCmd"
	case !isStock(config.UninstallCmd, stockScript+" cleanup"):
		return "spec.config.uninstallCmd"
	case !isStock(config.CleanupCmd, stockScript+" reset"):
		return "spec.config.cleanupCmd"
	}
	for _, hook := range hooks(config) {
		if hook.Image == "" {
			continue
		}
		if imageName(string(hook.Image)) != stockHookImage {
			return hook.path.Child("image").String()
		}
		if !isStock(hook.Cmd, hook.script) {
			return hook.path.Child("cmd").String()
		}
	}
	return ""
}

// isStock reports whether a command is absent or is the stock one, run directly or by a shell.
func isStock(command []string, stock string) bool {
	if len(command) == 0 {
		return true
	}
	if shell := path.Base(command[0]); len(command) > 1 && (shell == "sh" || shell == "bash") {
		command = command[1:]
		if len(command) == 2 && command[0] == "-c" {
			command = strings.Fields(command[1])
		}
	}
	return slices.Equal(command, strings.Fields(stock))
}

// imageName is the last part of an image's repository, which mirroring keeps.
func imageName(reference string) string {
	repository, _, _ := strings.Cut(reference, "@")
	name, _, _ := strings.Cut(path.Base(repository), ":")
	return name
}

// withHooksNydus takes nydus from the stock hook's image if the payload is, or may be, from before Kata 3.22.
// If the payload's tag names no release in our tables, a hook in another registry is left out:
// the site has mirrored only the payload. A later release keeps the hook, because dropping it would change its nodes' spec.
func withHooksNydus(spec nodespec.Spec, hookImage string) nodespec.Spec {
	release := kata.ReleaseOfImage(spec.PayloadImage)
	mayLackNydus := release.Before(3, 22) || !release.IsInTables() && registryOf(hookImage) == registryOf(spec.PayloadImage)
	installsNydus := !spec.OSNative && !spec.SkipNydus && spec.UsesSnapshotter(nodespec.Nydus)
	if !mayLackNydus || !installsNydus {
		return spec
	}
	spec.NydusImage = hookImage
	return spec
}

func registryOf(reference string) string {
	registry, _, _ := strings.Cut(reference, "/")
	return registry
}

func checkIdleHooks(f *Findings, config *v1beta1.InstallConfig) {
	for _, hook := range hooks(config) {
		if hook.Image == "" && len(hook.Cmd)+len(hook.EnvironmentVariables)+len(hook.Volumes)+len(hook.VolumeMounts) > 0 {
			f.warn(hook.path, "has no image, so none of it has any effect: set its image, or remove it")
		}
	}
}

type podStorage struct {
	volumes                 []corev1.Volume
	mounts                  []corev1.VolumeMount
	volumesPath, mountsPath *field.Path
}

func storageOfPods(config *v1beta1.InstallConfig) []podStorage {
	pods := []podStorage{{
		config.InstallerVolumes, config.InstallerVolumeMounts,
		configPath.Child("installerVolumes"), configPath.Child("installerVolumeMounts"),
	}}
	for _, hook := range hooks(config) {
		if hook.Image != "" {
			pods = append(pods, podStorage{hook.Volumes, hook.VolumeMounts, hook.path.Child("volumes"), hook.path.Child("volumeMounts")})
		}
	}
	return pods
}

// checkReplacedVolumes is silent about the stock volumes, whose purpose our installer serves.
func checkReplacedVolumes(f *Findings, config *v1beta1.InstallConfig) {
	const why = "the built-in installer finds the host's files by itself and mounts nothing else: remove it"
	for _, pod := range storageOfPods(config) {
		declared := map[string]bool{}
		for i, volume := range pod.volumes {
			declared[volume.Name] = true
			if volume.HostPath == nil || !slices.Contains(stockHostPaths, path.Clean(volume.HostPath.Path)) {
				f.warn(pod.volumesPath.Index(i), "volume %q has no effect, because %s", volume.Name, why)
			}
		}
		for i, mount := range pod.mounts {
			if !declared[mount.Name] {
				f.warn(pod.mountsPath.Index(i), "mount %q has no effect, because %s", mount.Name, why)
			}
		}
	}
}

func checkCustom(f *Findings, cr *v1beta1.CcRuntime, customBy string, classes []declaredClass) {
	spec, config := &cr.Spec, &cr.Spec.Config
	nativeOnly := map[string]bool{
		"spec.installMethod":           spec.InstallMethod == v1beta1.MethodMachineConfig || spec.InstallMethod == v1beta1.MethodExternal,
		"spec.expectNodes":             spec.ExpectNodes,
		"spec.installerImage":          spec.InstallerImage != "",
		"spec.selinux.fileContexts":    len(spec.SELinux.FileContexts) > 0,
		"spec.crio.workloads":          len(spec.CRIO.Workloads) > 0,
		"spec.config.runtimeImage":     config.RuntimeImage != "",
		"spec.config.guestKernelImage": config.GuestKernelImage != "",
		"spec.config.guestInitrdImage": config.GuestInitrdImage != "",
	}
	for _, class := range classes {
		nativeOnly[class.path.Child("allowedAnnotations").String()] = slices.ContainsFunc(class.AllowedAnnotations, needsInstaller)
		nativeOnly[class.path.Child("kataConfig").String()] = class.KataConfig != ""
		nativeOnly[class.path.Child("shim").String()] = class.Shim != ""
		nativeOnly[class.path.Child("debug").String()] = class.Debug
		nativeOnly[class.path.Child("crioAnnotations").String()] = len(class.CRIOAnnotations) > 0
		nativeOnly[class.path.Child("createTimeoutSeconds").String()] = class.CreateTimeoutSeconds != 0
	}
	for _, used := range append(pathsInUse(nativeOnly), MachineConfigFields(cr)...) {
		f.Errors = append(f.Errors, Finding{used, "needs the built-in installer, but " + customBy + " makes this a custom payload: remove one of the two"})
	}

	if len(config.InstallCmd) == 0 {
		f.refuse(configPath.Child("installCmd"), "is needed because %s makes this a custom payload: give the payload's install command, or remove that field", customBy)
	}
	if len(config.UninstallCmd) == 0 {
		f.warn(configPath.Child("uninstallCmd"), "is not set, so deleting the CcRuntime leaves the payload's files on the nodes")
	}
	for _, pod := range storageOfPods(config) {
		checkStorage(f, pod)
	}
}

// checkStorage finds now what would otherwise fail as an invalid DaemonSet, perhaps only at removal.
func checkStorage(f *Findings, pod podStorage) {
	declared, mounted := map[string]bool{}, map[string]bool{}
	for i, volume := range pod.volumes {
		name := pod.volumesPath.Index(i).Child("name")
		f.refuseEach(name, volume.Name, validation.IsDNS1123Label(volume.Name))
		if declared[volume.Name] {
			f.refuse(name, "%q is used twice: give each volume its own name", volume.Name)
		}
		declared[volume.Name] = true
	}
	for i, mount := range pod.mounts {
		if !declared[mount.Name] {
			f.refuse(pod.mountsPath.Index(i).Child("name"), "there is no volume %q: add it to %s", mount.Name, pod.volumesPath)
		}
		if mount.MountPath == "" || mounted[mount.MountPath] {
			f.refuse(pod.mountsPath.Index(i).Child("mountPath"), "%q is empty or used twice: give each mount its own path", mount.MountPath)
		}
		mounted[mount.MountPath] = true
	}
}
