package podcheck

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

// userNamespaceAnnotations are CRI-O's two names for the mode.
var userNamespaceAnnotations = []string{"io.kubernetes.cri-o.userns-mode", "userns-mode.crio.io"}

var idMappings = regexp.MustCompile(`^[0-9]+:[0-9]+:[0-9]+([,:][0-9]+:[0-9]+:[0-9]+)*$`)

func (r *request) wantsOwnUsers() bool { return r.Spec.HostUsers != nil && !*r.Spec.HostUsers }

func (r *request) checkUserNamespaceRequest(problems *findings) {
	sharesHostNamespace := r.Spec.HostNetwork || r.Spec.HostPID || r.Spec.HostIPC
	if r.wantsOwnUsers() && sharesHostNamespace {
		problems.add(No, "hostUsers", "cannot be false together with hostNetwork, hostPID or hostIPC")
	}
	for _, key := range userNamespaceAnnotations {
		if mode, set := r.Annotations[key]; set {
			if err := checkMode(mode, r.podSecurity().RunAsUser != nil); err != nil {
				problems.add(No, key, "%q is not a usable mode: %v", mode, err)
			}
		}
	}
}

// checkMode also refuses what CRI-O would ignore, such as an unknown option.
func checkMode(mode string, hasUser bool) error {
	kind, list, hasOptions := strings.Cut(mode, ":")
	if kind != "auto" && kind != "private" {
		return errors.New("use auto, auto:size=65536;map-to-root=true or private:uidmapping=0:100000:65536")
	}
	options := map[string]string{}
	for option := range strings.SplitSeq(list, ";") {
		name, value, isPair := strings.Cut(option, "=")
		if isPair {
			options[name] = value
		} else if hasOptions {
			return fmt.Errorf("%q is not name=value", option)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if err := checkModeOption(kind, name, options[name]); err != nil {
			return err
		}
	}
	mapped := options["uidmapping"] != "" || options["gidmapping"] != ""
	switch {
	case options["keep-id"] == "true" && options["map-to-root"] == "true":
		return errors.New("keep-id and map-to-root exclude each other")
	case kind == "private" && !mapped:
		return errors.New("private needs uidmapping or gidmapping")
	case mapped && !hasUser:
		return errors.New("a mapping needs runAsUser in the pod's securityContext")
	}
	return nil
}

func checkModeOption(kind, name, value string) error {
	switch {
	case name == "uidmapping" || name == "gidmapping":
		if !idMappings.MatchString(value) {
			return fmt.Errorf("write %s as container:host:count, with commas between ranges", name)
		}
	case kind != "auto":
		return fmt.Errorf("private takes uidmapping and gidmapping, not %s", name)
	case name == "size":
		if size, err := strconv.ParseUint(value, 10, 32); err != nil || size == 0 {
			return errors.New("size must be a number of IDs, such as 65536")
		}
	case name == "keep-id" || name == "map-to-root":
		if value != "true" && value != "false" {
			return fmt.Errorf("%s must be true or false, with ; before the next option", name)
		}
	default:
		return fmt.Errorf("auto takes size, keep-id, map-to-root, uidmapping and gidmapping, not %s", name)
	}
	return nil
}

// checkKubeletLeavesUsers covers a kubelet that manages user namespaces itself: it
// then tells CRI-O which one to use, and that overrides the annotation.
func (c *nodeCheck) checkKubeletLeavesUsers(key string) {
	const onByDefaultSince = 33
	if !c.wantsOwnUsers() && c.kubeletMinor() >= onByDefaultSince && c.handlerFeature(result.UserNamespaces) == result.Supported {
		c.add(Unknown, key, "CRI-O ignores it unless this kubelet's UserNamespacesSupport gate was turned off: use hostUsers: false instead")
	}
}

// userNamespaceNotes takes the nodes that would honour hostUsers: false for this pod.
func (r *request) userNamespaceNotes(offering []string) []string {
	annotated := slices.ContainsFunc(userNamespaceAnnotations, func(key string) bool { return r.Annotations[key] != "" })
	if !annotated && !r.wantsOwnUsers() {
		return nil
	}
	var notes []string
	if slices.ContainsFunc(r.securityContexts(), func(c corev1.SecurityContext) bool { return !valueOf(c.AllowPrivilegeEscalation) }) {
		notes = append(notes, "Setuid programs such as sudo need privilege escalation, in a user namespace too. "+
			"Set allowPrivilegeEscalation: true, and use an SCC that allows it: nonroot does, nonroot-v2 and restricted-v2 do not.")
	}
	switch {
	case annotated && r.wantsOwnUsers():
		notes = append(notes, "hostUsers: false overrides the userns-mode annotation, which can be removed.")
	case annotated && len(offering) > 0:
		notes = append(notes, fmt.Sprintf("The userns-mode annotation is deprecated. hostUsers: false needs no workload, and is offered by %s.",
			phrase.First(namesShown, offering)))
	}
	return notes
}
