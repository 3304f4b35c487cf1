package protect

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
)

// mounts needs the container's arguments and its environment.
func (c container) mounts(pinned workload.Container) []workload.Mount {
	mounts := []workload.Mount{}
	for i, given := range c.VolumeMounts {
		field := fmt.Sprintf("volumeMounts[%d]", i)
		mount := workload.Mount{Path: strings.TrimRight(given.MountPath, "/"), ReadOnly: given.ReadOnly}
		at := slices.IndexFunc(c.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == given.Name })
		switch {
		case at < 0:
			c.refuse(field+".name", "the pod has no volume %q: add it, or correct the name", given.Name)
		case !path.IsAbs(mount.Path) || path.Clean(mount.Path) != mount.Path:
			c.refuse(field+".mountPath", "write an absolute path below /, with no . or .. in it")
		case given.MountPropagation != nil && *given.MountPropagation != corev1.MountPropagationNone:
			c.refuse(field+".mountPropagation", "the node's mounts do not reach a guest: remove it")
		default:
			mounts = append(mounts, c.mountOf(field, given, at, mount, pinned))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(c.image.Volumes)) {
		if !slices.ContainsFunc(mounts, func(m workload.Mount) bool { return m.Path == path.Clean(dir) }) {
			c.refuse("volumeMounts", "the image has the volume %s, which the host would fill: mount an emptyDir with medium: Memory there", dir)
		}
	}
	return mounts
}

func (c container) mountOf(field string, given corev1.VolumeMount, at int, mount workload.Mount, pinned workload.Container) workload.Mount {
	volume, volumeField := c.pod.Spec.Volumes[at], fmt.Sprintf("spec.volumes[%d]", at)
	hasSubPath := given.SubPath+given.SubPathExpr != ""
	switch {
	case volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumMemory:
		if hasSubPath {
			c.refuse(field+".subPath", "a part of an emptyDir comes from the host: mount the whole volume")
		}
		mount.InMemory = volume.Name
		return mount
	case volume.EmptyDir != nil:
		c.pinning.refuse(volumeField+".emptyDir", "the host provides its disk: set medium: Memory")
		return mount
	case volume.Secret == nil && volume.ConfigMap == nil && volume.Projected == nil && volume.DownwardAPI == nil:
		c.pinning.refuse(volumeField, "the host can read and change this kind of volume: use an emptyDir with medium: Memory, a Secret or a ConfigMap")
		return mount
	}
	if secrets := secretsIn(volume); len(secrets) > 0 {
		c.sealVolume(field, volumeField, secrets, hasSubPath, mount.Path)
	} else {
		c.warn("the host can change the content of the volume %s, so keep no code and no setting that you rely on in it", volume.Name)
	}
	if program := programIn(mount.Path, pinned); program != "" {
		c.refuse(field+".mountPath", "the host chooses this volume's content, and so could replace %s: put programs in the image, and mount the volume elsewhere", program)
	}
	mount.ReadOnly = true // The kubelet mounts these kinds so.
	return mount
}

func secretsIn(volume corev1.Volume) (secrets []corev1.SecretProjection) {
	if secret := volume.Secret; secret != nil {
		secrets = append(secrets, corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: secret.SecretName}, Items: secret.Items})
	}
	if volume.Projected != nil {
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				secrets = append(secrets, *source.Secret)
			}
		}
	}
	return secrets
}

// neverOpened matches the paths in which Kata's agent does not look for sealed files.
var neverOpened = regexp.MustCompile(`(resolv\.conf|termination-log|hostname|hosts|serviceaccount)$`)

func (c container) sealVolume(field, volumeField string, secrets []corev1.SecretProjection, hasSubPath bool, mountPath string) {
	if hasSubPath {
		c.refuse(field+".subPath", "a guest opens sealed files only in a whole volume: remove it")
	}
	if ending := neverOpened.FindString(mountPath); ending != "" {
		c.refuse(field+".mountPath", "a guest opens no sealed file under a path that ends in %s: choose another", ending)
	}
	for _, secret := range secrets {
		var keys []string
		for _, item := range secret.Items {
			keys = append(keys, item.Key)
			if strings.Contains(item.Path, "/") {
				c.pinning.refuse(volumeField, "a guest opens sealed files only at the top of a volume, and not %s: give a path with no directory", item.Path)
			}
		}
		c.secret(volumeField, secret.Name, keys)
	}
}

var (
	// systemPaths are where programs and libraries are loaded from.
	systemPaths = strings.Fields("/bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/local/bin /usr/local/sbin /usr/local/lib " +
		"/etc/ld.so.preload /etc/ld.so.cache")
	interpreter = regexp.MustCompile(`^((ba|da|a|z)?sh|python[0-9.]*|node|perl|ruby|php|java)$`)
)

// programIn names code that the container would load from a mount, as far as its spec shows. It is empty if there is none.
func programIn(mountPath string, pinned workload.Container) string {
	places := slices.Clone(systemPaths)
	for _, pair := range pinned.Environment {
		if name, value, _ := strings.Cut(pair, "="); slices.Contains([]string{"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH"}, name) {
			places = append(places, strings.Split(value, ":")...)
		}
	}
	for _, command := range append([][]string{pinned.Args}, pinned.Commands...) {
		for _, word := range programsOf(command) {
			if !path.IsAbs(word) {
				word = path.Join(pinned.Directory, word)
			}
			places = append(places, word)
		}
	}
	for _, place := range places {
		if strings.HasPrefix(place+"/", mountPath+"/") || path.Dir(mountPath) == place {
			return place
		}
	}
	return ""
}

// programsOf lists the paths of a command's program, and of the script that an interpreter is given.
func programsOf(command []string) (paths []string) {
	if len(command) == 0 {
		return nil
	}
	if strings.Contains(command[0], "/") {
		paths = append(paths, command[0])
	}
	script := slices.IndexFunc(command[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
	if interpreter.MatchString(path.Base(command[0])) && script >= 0 {
		// With -c the script is text, whose first word may be a path.
		first, _, _ := strings.Cut(strings.TrimSpace(command[1+script]), " ")
		paths = append(paths, first)
	}
	return paths
}
