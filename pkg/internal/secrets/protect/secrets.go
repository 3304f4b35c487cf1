package protect

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/seal"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/manifestedit"
)

// secret returns the sealed values of some keys of a Secret, or of all. It returns nil if the Secret cannot be used.
func (p *pinning) secret(field, name string, keys []string) environment {
	found := p.objects.secrets.find(p.pod.Namespace, name)
	if found == nil {
		p.refuse(field, "the cluster's admin can read a Secret that is not sealed: add the Secret %s to this file", name)
		return nil
	}
	if found.sealed == nil {
		p.sealSecret(found)
	}
	values := environment{}
	for key, value := range found.sealed {
		if keys == nil || slices.Contains(keys, key) {
			values[key] = p.plainOrSealed(field, value)
		}
	}
	return values
}

// plainOrSealed notes what a sealed value will make the guest ask for.
func (p *pinning) plainOrSealed(field, value string) variable {
	if !seal.IsSealed(value) {
		return variable{value: value}
	}
	resource, keyResource, err := seal.Read(value)
	if err != nil {
		p.refuse(field, "%v", err)
	}
	key := workload.SealKey{Resource: keyResource}
	if p.Key != nil && p.Key.Resource() == keyResource {
		key.JWK = string(p.Key.Public())
	}
	p.described.Secrets, p.described.SealKeys = append(p.described.Secrets, resource), append(p.described.SealKeys, key)
	return variable{value: value, isSealed: true}
}

var sealableTypes = []corev1.SecretType{"", corev1.SecretTypeOpaque, corev1.SecretTypeTLS, corev1.SecretTypeBasicAuth, corev1.SecretTypeSSHAuth}

func (j *job) refuseSecret(s *secret, format string, args ...any) {
	j.problems = append(j.problems, fmt.Errorf("%s/%s: %s", s.Kind, s.Name, fmt.Sprintf(format, args...)))
}

// sealSecret replaces each value that is not sealed yet. An empty one stays.
func (j *job) sealSecret(s *secret) {
	values := seal.Values(&s.Secret)
	s.sealed = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text := string(values[key])
		if text != "" && !seal.IsSealed(text) {
			text = j.sealValue(s, key)
		}
		s.sealed[key] = text
		if old, isSet := s.StringData[key]; isSet && old != text {
			j.changes = append(j.changes, manifestedit.Change{Object: s.object, Path: []string{"stringData", key}, Value: text})
		}
		if old, isSet := s.Data[key]; isSet && string(old) != text {
			j.changes = append(j.changes, manifestedit.Change{Object: s.object, Path: []string{"data", key}, Value: base64.StdEncoding.EncodeToString([]byte(text))})
		}
	}
	if s.Annotations[corev1.LastAppliedConfigAnnotation] != "" {
		j.refuseSecret(s, "metadata.annotations: %s has a copy of its values: remove it, and change them, since the cluster has seen them", corev1.LastAppliedConfigAnnotation)
	}
	if s.parameter != nil {
		j.refuseSecret(s, "%s: %s", s.parameter, processFirst)
	}
	if !slices.Contains(sealableTypes, s.Type) {
		j.refuseSecret(s, "type: the cluster reads a Secret of the type %s itself, so it cannot be sealed: give the pod an Opaque one", s.Type)
	}
}

// sealValue returns "" if it cannot.
func (j *job) sealValue(s *secret, key string) string {
	resource, err := seal.ResourceOf(&s.Secret, key, j.Repository)
	switch {
	case err != nil:
		j.refuseSecret(s, "%s: %v", key, err)
	case j.Runtime.Attestation.InitData.Broker().URL == "":
		j.refuseSecret(s, "%s: the CcRuntime has no key broker to keep it: set spec.attestation.kbs", key)
	case j.Key == nil:
		j.refuseSecret(s, "%s: is not sealed: give --key, such as the seal.key that `ccruntime trustee init` wrote", key)
	default:
		return j.Key.Seal(resource, j.Key.Resource())
	}
	return ""
}

// checkSecrets finds a sealed Secret that something else needs in the clear, and tells of each that stays so.
func (j *job) checkSecrets(all, unprotected []input.Pod) {
	refuseIfSealed := func(pod input.Pod, names []string) {
		for _, name := range names {
			if s := j.objects.secrets.find(pod.Namespace, name); s != nil && s.sealed != nil {
				j.refuseSecret(s, "a protected pod needs it sealed, and %s needs it in the clear: give each a Secret of its own", pod.Title())
			}
		}
	}
	for _, pod := range all {
		for _, login := range pod.Spec.ImagePullSecrets {
			refuseIfSealed(pod, []string{login.Name})
		}
	}
	for _, pod := range unprotected {
		refuseIfSealed(pod, secretsUsedBy(pod.Spec))
	}
	for _, s := range j.objects.secrets.all {
		isPlain := func(value []byte) bool { return !seal.IsSealed(string(value)) }
		last := j.objects.secrets.find(s.Namespace, s.Name)
		switch {
		case s.sealed != nil || !slices.ContainsFunc(slices.Collect(maps.Values(seal.Values(&s.Secret))), isPlain):
		case last.sealed != nil:
			j.refuseSecret(s, "is in the file twice, and only one would be sealed: keep one")
		default:
			j.Warnings = append(j.Warnings, "Secret/"+s.Name+" is not sealed, because no protected pod uses it: the cluster's admin can read it")
		}
	}
}

func secretsUsedBy(spec corev1.PodSpec) (names []string) {
	for _, volume := range spec.Volumes {
		for _, secret := range secretsIn(volume) {
			names = append(names, secret.Name)
		}
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, source := range container.EnvFrom {
			if source.SecretRef != nil {
				names = append(names, source.SecretRef.Name)
			}
		}
		for _, variable := range container.Env {
			if reference := cmp.Or(variable.ValueFrom, &corev1.EnvVarSource{}).SecretKeyRef; reference != nil {
				names = append(names, reference.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
