package resolve

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// maxValueBytes bounds the work on one variable. No kernel command line is longer.
const maxValueBytes = 4096

var (
	settingName  = regexp.MustCompile(`^[A-Za-z0-9_.]+$`)
	perShimValue = regexp.MustCompile(`^[a-z0-9-]+=`)
	// kernelWord is what stays one argument on the guest's kernel command line.
	kernelWord = regexp.MustCompile(`^[!#-&(-\[\]-~]*$`)
)

// variable is one environment variable. Messages quote no value that may hold a password.
type variable struct {
	corev1.EnvVar
	path *field.Path
}

// environment applies kata-deploy's and reqs-payload's variables to a node spec.
type environment struct {
	*Findings
	node *nodespec.Spec
	// toSetUp holds the snapshotters that the payload was asked to set up, whatever the hook was told, and who asked.
	toSetUp map[string]variable
}

type variableReader func(*environment, variable)

// hookVariables are read by the stock hooks, payloadVariables by kata-deploy.
var (
	hookVariables = map[string]variableReader{
		"INSTALL_NYDUS_SNAPSHOTTER":   func(e *environment, v variable) { e.node.SkipNydus = !e.boolean(v, true) },
		"INSTALL_OFFICIAL_CONTAINERD": (*environment).replaceContainerd,
		"INSTALL_COCO_CONTAINERD":     (*environment).replaceContainerd,
		"INSTALL_VFIO_GPU_CONTAINERD": (*environment).replaceContainerd,
	}
	payloadVariables = map[string]variableReader{
		"AGENT_HTTPS_PROXY":              proxyReader(func(c *nodespec.Class) *string { return &c.HTTPSProxy }),
		"AGENT_NO_PROXY":                 proxyReader(func(c *nodespec.Class) *string { return &c.NoProxy }),
		"ALLOWED_HYPERVISOR_ANNOTATIONS": (*environment).allowedAnnotations,
		"EXPERIMENTAL_FORCE_GUEST_PULL":  (*environment).forceGuestPull,
		"EXPERIMENTAL_SETUP_SNAPSHOTTER": (*environment).setUpSnapshotters,
		"DEBUG":                          func(e *environment, v variable) { e.node.Debug = e.boolean(v, e.node.Debug) },
		"SHIMS":                          (*environment).shims,
		"CREATE_RUNTIMECLASSES":          (*environment).createRuntimeClasses,
		"INSTALLATION_PREFIX":            refusal("Kata is always installed in /opt/kata"),
		"MULTI_INSTALL_SUFFIX":           refusal("a node holds one install, with as many classes as it needs"),
		"HOST_OS":                        refusal("the host is detected; on Azure Linux list the class kata-clh-azure"),
		"DEFAULT_SHIM":                   supersededBy("spec.config.defaultRuntimeClassName"),
		"CREATE_DEFAULT_RUNTIMECLASS":    supersededBy("spec.config.defaultRuntimeClassName"),
		"SNAPSHOTTER_HANDLER_MAPPING":    supersededBy("each class's snapshotter"),
		"PULL_TYPE_MAPPING":              supersededBy("each class's pulltype"),
	}
)

func readEnvironment(f *Findings, config *v1beta1.InstallConfig, node *nodespec.Spec) *environment {
	e := &environment{Findings: f, node: node, toSetUp: map[string]variable{}}
	shared := maps.Clone(payloadVariables)
	maps.Copy(shared, hookVariables)
	e.read(config.EnvironmentVariables, configPath, shared)

	preInstall, postUninstall := hooks(config)[0], hooks(config)[1]
	if preInstall.Image != "" {
		e.read(preInstall.EnvironmentVariables, preInstall.path, hookVariables)
	}
	// Removal undoes what was installed, so this hook's variables are checked but decide nothing.
	if postUninstall.Image != "" {
		removal := &environment{Findings: f, node: &nodespec.Spec{SkipNydus: node.SkipNydus}}
		removal.read(postUninstall.EnvironmentVariables, postUninstall.path, hookVariables)
		if removal.node.SkipNydus != node.SkipNydus {
			f.warn(postUninstall.path.Child("environmentVariables"), "INSTALL_NYDUS_SNAPSHOTTER has no effect here, because removal undoes exactly what was installed: remove it")
		}
	}
	return e
}

// withNydusDecided keeps SkipNydus only where it makes a difference.
func (e *environment) withNydusDecided(node nodespec.Spec) nodespec.Spec {
	_, asked := e.toSetUp[nodespec.Nydus]
	node.SkipNydus = node.SkipNydus && !asked && node.UsesSnapshotter(nodespec.Nydus)
	return node
}

func (e *environment) checkSnapshotters(node nodespec.Spec) {
	for snapshotter, v := range e.toSetUp {
		if !node.UsesSnapshotter(snapshotter) {
			e.warn(v.path, "%s has no effect, because no class uses %s: set a class's snapshotter to %[2]s", v.Name, snapshotter)
		}
	}
}

func (e *environment) read(variables []corev1.EnvVar, parent *field.Path, readers map[string]variableReader) {
	last := map[string]int{}
	for i, v := range variables {
		last[v.Name] = i
	}
	for i, envVar := range variables {
		v := variable{envVar, parent.Child("environmentVariables").Index(i)}
		read, known := readers[v.Name]
		switch {
		case v.Name == "NODE_NAME":
			// The stock scripts need it to label their node, which the operator now does.
		case last[v.Name] != i:
			e.warn(v.path, "%s is set again further down, and that value wins: keep one", v.Name)
		case !known:
			e.unknown(v, readers)
		case v.ValueFrom != nil:
			e.warn(v.path, "%s has no effect, because the built-in installer cannot read valueFrom: give a value", v.Name)
		case len(v.Value) > maxValueBytes:
			e.refuse(v.path, "%s is over the limit of %d bytes: shorten it", v.Name, maxValueBytes)
		default:
			read(e, v)
		}
	}
}

func (e *environment) unknown(v variable, readers map[string]variableReader) {
	fix := "remove it"
	if _, misplaced := payloadVariables[v.Name]; misplaced {
		fix = "move it to spec.config.environmentVariables"
	} else if nearest, isSlip := spelling.Nearest(v.Name, slices.Sorted(maps.Keys(readers))); isSlip {
		fix = "did you mean " + nearest + "?"
	}
	e.warn(v.path, "%q has no effect, because the built-in installer does not read it here: %s", v.Name, fix)
}

func refusal(why string) variableReader {
	return func(e *environment, v variable) {
		if v.Value != "" {
			e.refuse(v.path, "%s is not supported, because %s: remove it", v.Name, why)
		}
	}
}

func supersededBy(setting string) variableReader {
	return func(e *environment, v variable) { e.warn(v.path, "%s has no effect: set %s instead", v.Name, setting) }
}

func (e *environment) boolean(v variable, fallback bool) bool {
	if v.Value == "" {
		return fallback
	}
	value, err := strconv.ParseBool(v.Value)
	if err != nil {
		e.refuse(v.path, "%s is %q: use true or false", v.Name, v.Value)
		return fallback
	}
	return value
}

func (e *environment) replaceContainerd(v variable) {
	if e.boolean(v, false) {
		e.refuse(v.path, "%s is not supported, because the host's containerd is never replaced: set it to false, and upgrade containerd with the host's packages", v.Name)
	}
}

func (e *environment) createRuntimeClasses(v variable) {
	if !e.boolean(v, true) {
		e.warn(v.path, "%s has no effect, because the RuntimeClasses are always made: remove it", v.Name)
	}
}

// shims refuses a disagreement, which would drop handlers that kata-deploy had installed.
func (e *environment) shims(v variable) {
	var listed []string
	for _, class := range e.node.Classes {
		listed = append(listed, class.Shim().Name)
	}
	listed = sortedSet(listed)
	if !slices.Equal(sortedSet(strings.Fields(v.Value)), listed) {
		e.refuse(v.path, "%s differs from the classes' shims (%s): list each as kata-<shim> in spec.config.runtimeClasses, and remove it", v.Name, strings.Join(listed, " "))
	}
}

// eachClass calls apply for the classes of one shim, or for all if shim is empty.
func (e *environment) eachClass(v variable, shim string, apply func(*nodespec.Class)) {
	found := false
	for i := range e.node.Classes {
		if class := &e.node.Classes[i]; shim == "" || shim == class.Shim().Name || shim == class.Name {
			found = true
			apply(class)
		}
	}
	if !found {
		e.warn(v.path, "%s names the shim %q, which no class uses: correct or remove that entry", v.Name, shim)
	}
}

// proxyReader reads one value for all shims, or shim=value;shim=value.
func proxyReader(setting func(*nodespec.Class) *string) variableReader {
	return func(e *environment, v variable) {
		set := func(shim, value string) {
			if !kernelWord.MatchString(value) {
				e.refuse(v.path, "%s goes on the guest's kernel command line, so it must be ASCII with no space, quote or backslash: remove or percent-encode them", v.Name)
				return
			}
			e.eachClass(v, shim, func(class *nodespec.Class) { *setting(class) = value })
		}
		if !perShimValue.MatchString(v.Value) {
			set("", v.Value)
			return
		}
		for _, entry := range split(v.Value, ";") {
			if !perShimValue.MatchString(entry) {
				e.refuse(v.path, "%s has an entry with no shim: write one value, or shim=value;shim=value", v.Name)
				continue
			}
			shim, value, _ := strings.Cut(entry, "=")
			set(shim, value)
		}
	}
}

// allowedAnnotations reads words of the form name or shim:name,name.
func (e *environment) allowedAnnotations(v variable) {
	for word := range strings.FieldsSeq(v.Value) {
		shim, settings, forOne := strings.Cut(word, ":")
		if !forOne {
			shim, settings = "", word
		}
		e.eachClass(v, shim, func(class *nodespec.Class) {
			for _, setting := range split(settings, ",") {
				allowSetting(e.Findings, class, setting, v.path)
			}
		})
	}
}

func (e *environment) forceGuestPull(v variable) {
	for _, shim := range split(v.Value, ",") {
		e.eachClass(v, shim, func(class *nodespec.Class) { class.ForceGuestPull = true })
	}
}

func (e *environment) setUpSnapshotters(v variable) {
	for _, snapshotter := range split(v.Value, ",") {
		if snapshotter == nodespec.Nydus || snapshotter == nodespec.EROFS {
			e.toSetUp[snapshotter] = v
		} else {
			e.refuse(v.path, "%s asks for %q, but only nydus and erofs can be set up: remove it here, set it up on the nodes, and name it as a class's snapshotter", v.Name, snapshotter)
		}
	}
}

// split returns a list's entries, trimmed, less the empty ones.
func split(list, separator string) []string {
	var entries []string
	for entry := range strings.SplitSeq(list, separator) {
		entry = strings.TrimSpace(entry)
		if entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}
