package resolve

import (
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// InstallImages lists the images that nodes pull to install, prove and remove a valid CcRuntime.
// It leaves out those that are named but never run, such as a standard hook that need not
// supply nydus. The installer comes first, unless it is empty.
func InstallImages(cr *v1beta1.CcRuntime, installer string) []Image {
	resolved, _ := Resolve(cr)
	payload, preHook := configPath.Child("payloadImage"), configPath.Child("preInstall", "image")
	candidates := []Image{
		{specPath.Child("installerImage"), installer},
		{payload, resolved.Spec.PayloadImage},
		{configPath.Child("runtimeImage"), resolved.Spec.RuntimeImage},
		{configPath.Child("guestKernelImage"), resolved.Spec.GuestKernelImage},
		{configPath.Child("guestInitrdImage"), resolved.Spec.GuestInitrdImage},
		{preHook, resolved.Spec.NydusImage},
		{rolloutPath.Child("canary", "image"), string(cr.Spec.Rollout.Canary.Image)},
	}
	if resolved.Custom {
		config := &cr.Spec.Config
		candidates = append(candidates,
			Image{payload, string(config.PayloadImage)},
			Image{preHook, string(config.PreInstall.Image)},
			Image{configPath.Child("postUninstall", "image"), string(config.PostUninstall.Image)})
	}
	return slices.DeleteFunc(candidates, func(image Image) bool { return image.Reference == "" })
}
