package protect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/manifestedit"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
)

// container is the work on one container.
type container struct {
	*pinning
	corev1.Container
	// field is its path in the pod.
	field string
	image v1.Config
}

// refuse takes a field of the container.
func (c container) refuse(field, format string, args ...any) {
	c.pinning.refuse(c.field+"."+field, format, args...)
}

func (p *pinning) addContainer(ctx context.Context, list string, index int, spec corev1.Container) {
	c := container{pinning: p, Container: spec, field: fmt.Sprintf("spec.%s[%d]", list, index)}
	c.SecurityContext = cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	image, err := p.describeImage(ctx, spec.Image)
	if err != nil {
		c.refuse("image", "%v", err)
		return
	}
	c.image = image.Config
	if !strings.Contains(spec.Image, "@") {
		p.changes = append(p.changes, manifestedit.InSpec(p.pod, spec.Image+"@"+image.Digest.String(), list, strconv.Itoa(index), "image"))
	}
	c.check()

	variables := c.environment()
	pinned := workload.Container{
		Name:            c.Name,
		ImageDigests:    slices.Compact([]string{image.Digest.String(), image.PlatformDigest.String()}),
		Args:            c.arguments(variables),
		Directory:       cmp.Or(c.WorkingDir, c.image.WorkingDir, "/"),
		Capabilities:    c.capabilities(),
		NoNewPrivileges: isFalse(c.SecurityContext.AllowPrivilegeEscalation),
		ReadOnlyRoot:    isTrue(c.SecurityContext.ReadOnlyRootFilesystem),
		Commands:        c.commands(),
	}
	pinned.Environment, pinned.Fields = variables.withImage(c.image.Env)
	pinned.User, pinned.Group, pinned.Groups = c.identity()
	pinned.Mounts = c.mounts(pinned)
	for _, value := range slices.Concat(pinned.Args, pinned.Environment, slices.Concat(pinned.Commands...)) {
		if len(value) > workload.LongestValue {
			c.refuse("command", "an argument or a variable has more than %d KiB: move it into the image", workload.LongestValue>>10)
		}
	}
	p.described.Containers = append(p.described.Containers, pinned)
}

// describeImage asks once for each reference, so that a tag that moves meanwhile gives one digest.
func (j *job) describeImage(ctx context.Context, reference string) (mirror.Description, error) {
	if known, isKnown := j.images[reference]; isKnown {
		return known, nil
	}
	found, err := j.Registry.Describe(ctx, reference, j.Architecture)
	if err == nil {
		j.images[reference] = found
	}
	return found, err
}

func (c container) check() {
	mount := c.SecurityContext.ProcMount
	for _, check := range []struct {
		fails      bool
		field, fix string
	}{
		{c.Stdin, "stdin", "the host could type into it: remove it"},
		{c.TTY, "tty", "the host could type into it: remove it"},
		{isTrue(c.SecurityContext.Privileged), "securityContext.privileged", "its devices cannot be pinned: remove it, and add the capabilities that it needs"},
		{mount != nil && *mount != corev1.DefaultProcMount, "securityContext.procMount", "cannot be pinned: remove it"},
		{len(c.VolumeDevices) > 0, "volumeDevices", "the host controls a device's content: remove them"},
		{!slices.Contains([]string{"", corev1.TerminationMessagePathDefault}, c.TerminationMessagePath), "terminationMessagePath",
			"the host gives and reads that file, so it may be only at its usual path: remove the field"},
	} {
		if check.fails {
			c.refuse(check.field, "%s", check.fix)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Resources.Limits)) {
		if strings.Contains(string(name), "/") || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			c.refuse("resources.limits", "%s comes as a device or a mount that cannot be pinned: remove it", name)
		}
	}
}

// arguments are put together as by a container runtime.
func (c container) arguments(variables environment) []string {
	command, args := c.expandAll("command", c.Command, variables), c.expandAll("args", c.Args, variables)
	if len(command) == 0 && len(args) == 0 {
		args = c.image.Cmd
	}
	if len(command) == 0 {
		command = c.image.Entrypoint
	}
	if len(command)+len(args) == 0 {
		c.refuse("command", "is required, because the image has none")
	}
	return slices.Concat(command, args)
}

// commands are those that the kubelet runs in the container. In a probe it replaces only the variables that have a plain value.
func (c container) commands() [][]string {
	plain := map[string]string{}
	for _, variable := range c.Env {
		plain[variable.Name] = variable.Value
	}
	commands := [][]string{}
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if probe == nil || probe.Exec == nil {
			continue
		}
		var command []string
		for _, word := range probe.Exec.Command {
			command = append(command, expand(word, func(name string) (string, bool) { value, isSet := plain[name]; return value, isSet }))
		}
		commands = append(commands, command)
	}
	hooks := cmp.Or(c.Lifecycle, &corev1.Lifecycle{})
	for _, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
		if hook != nil && hook.Exec != nil {
			commands = append(commands, hook.Exec.Command)
		}
	}
	return commands
}

// identity wants numbers, because the node has no copy of the image in which to look a name up.
func (c container) identity() (user, group int64, groups []int64) {
	pod := c.pod.Spec.SecurityContext
	number := func(field string, given *int64) int64 {
		if given == nil {
			c.refuse("securityContext."+field, "is required here or in the pod's securityContext, because the node cannot read the image's users: give a number")
			return 0
		}
		return *given
	}
	user = number("runAsUser", cmp.Or(c.SecurityContext.RunAsUser, pod.RunAsUser))
	group = number("runAsGroup", cmp.Or(c.SecurityContext.RunAsGroup, pod.RunAsGroup))
	groups = append([]int64{group, *cmp.Or(pod.FSGroup, &group)}, pod.SupplementalGroups...)
	slices.Sort(groups)
	return user, group, slices.Compact(groups)
}

// usualCapabilities are those that containerd gives. CRI-O gives fewer.
var usualCapabilities = strings.Fields(
	"AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT")

func (c container) capabilities() []string {
	asked := cmp.Or(c.SecurityContext.Capabilities, &corev1.Capabilities{})
	names := func(given []corev1.Capability) (names []string) {
		for _, name := range given {
			names = append(names, strings.TrimPrefix(strings.ToUpper(string(name)), "CAP_"))
		}
		return names
	}
	added, dropped := names(asked.Add), names(asked.Drop)
	if slices.Contains(added, "ALL") {
		c.refuse("securityContext.capabilities.add", "ALL differs from node to node: name each capability")
	}
	if !slices.Contains(dropped, "ALL") {
		added = append(added, usualCapabilities...)
	}
	allowed := []string{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(added))) {
		if !slices.Contains(dropped, name) {
			allowed = append(allowed, "CAP_"+name)
		}
	}
	return allowed
}
