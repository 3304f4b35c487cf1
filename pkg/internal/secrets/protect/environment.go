package protect

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
)

// variable is one of a container's environment.
type variable struct {
	value    string
	isSealed bool
	// kind is set in place of the value if the cluster chooses that.
	kind workload.FieldKind
}

// environment holds the variables that the kubelet gives a container, by name.
type environment map[string]variable

// environment follows the kubelet: envFrom comes first, and a later variable replaces an earlier one.
func (c container) environment() environment {
	variables := environment{}
	for i, source := range c.EnvFrom {
		var values environment
		if field := fmt.Sprintf("envFrom[%d]", i); source.SecretRef != nil {
			values = c.secret(c.field+"."+field, source.SecretRef.Name, nil)
		} else if source.ConfigMapRef != nil {
			values = c.configMap(field, source.ConfigMapRef.Name)
		}
		for key, value := range values {
			variables[source.Prefix+key] = value
		}
	}
	for i, given := range c.Env {
		field := fmt.Sprintf("env[%d]", i)
		if given.ValueFrom == nil {
			variables[given.Name] = c.plainOrSealed(c.field+"."+field, c.expandAll(field, []string{given.Value}, variables)[0])
		} else if value, isSet := c.valueFrom(field+".valueFrom", given.ValueFrom); isSet {
			variables[given.Name] = value
		}
	}
	return variables
}

var fieldKinds = map[string]workload.FieldKind{
	"metadata.name": workload.AName, "metadata.namespace": workload.AName, "metadata.uid": workload.AName,
	"spec.nodeName": workload.AName, "spec.serviceAccountName": workload.AName,
	"status.podIP": workload.Addresses, "status.podIPs": workload.Addresses, "status.hostIP": workload.Addresses, "status.hostIPs": workload.Addresses,
}

func (c container) valueFrom(field string, source *corev1.EnvVarSource) (value variable, isSet bool) {
	pick := func(values environment, key string, optional *bool) (variable, bool) {
		value, isSet := values[key]
		if values != nil && !isSet && !isTrue(optional) {
			c.refuse(field, "there is no key %q in the object that it names: add the key, or correct its name", key)
		}
		return value, isSet
	}
	switch secret, configMap := source.SecretKeyRef, source.ConfigMapKeyRef; {
	case secret != nil:
		return pick(c.secret(c.field+"."+field, secret.Name, []string{secret.Key}), secret.Key, secret.Optional)
	case configMap != nil:
		return pick(c.configMap(field, configMap.Name), configMap.Key, configMap.Optional)
	case source.ResourceFieldRef != nil:
		return variable{kind: workload.ANumber}, true
	case source.FieldRef != nil && fieldKinds[source.FieldRef.FieldPath] != "":
		return variable{kind: fieldKinds[source.FieldRef.FieldPath]}, true
	}
	c.refuse(field, "the cluster could put any text there: give a value, or a fieldRef to a name or an address of the pod")
	return variable{}, false
}

// configMap returns nil if the manifest lacks it.
func (c container) configMap(field, name string) environment {
	found := c.objects.configMaps.find(c.pod.Namespace, name)
	if found == nil {
		c.refuse(field, "its values are pinned, so they must be known: add the ConfigMap %s to this file", name)
		return nil
	}
	if found.parameter != nil {
		c.refuse(field, "the ConfigMap %s has a parameter in %s: %s", name, found.parameter, processFirst)
	}
	values := environment{}
	for key, value := range found.Data {
		values[key] = variable{value: value}
	}
	return values
}

func (c container) expandAll(field string, words []string, variables environment) (expanded []string) {
	lookUp := func(name string) (string, bool) {
		found, isSet := variables[name]
		switch {
		case found.isSealed:
			c.refuse(field, "the kubelet would replace $(%s) with the sealed text, which the guest does not open there: have the program read the variable", name)
		case found.kind != "", !isSet && strings.HasPrefix(name, "KUBERNETES_"):
			c.refuse(field, "$(%s) is not known before the pod starts, so it cannot be pinned: have the program read the variable", name)
		}
		return found.value, isSet
	}
	for _, word := range words {
		expanded = append(expanded, expand(word, lookUp))
	}
	return expanded
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) as the kubelet does. $$ stands for $, and a name that is not set stays as it is.
func expand(text string, lookUp func(name string) (string, bool)) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$$" {
			return "$"
		}
		if value, isSet := lookUp(found[len("$(") : len(found)-len(")")]); isSet {
			return value
		}
		return found
	})
}

// withImage adds the image's variables, where the pod has none of the name.
func (e environment) withImage(image []string) (pinned []string, fields []workload.Field) {
	all := environment{}
	for _, pair := range image {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = variable{value: value}
	}
	maps.Copy(all, e)
	pinned, fields = []string{}, []workload.Field{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if found := all[name]; found.kind == "" {
			pinned = append(pinned, name+"="+found.value)
		} else {
			fields = append(fields, workload.Field{Name: name, Kind: found.kind})
		}
	}
	return pinned, fields
}
