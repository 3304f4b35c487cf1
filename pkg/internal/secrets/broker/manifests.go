package broker

import (
	"bytes"
	_ "embed" // for the broker's configuration
	"path"
	"slices"
	"strconv"
	"text/template"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// DefaultImage has the broker and its attestation service in one program.
const DefaultImage = "ghcr.io/confidential-containers/key-broker-service:built-in-as-v0.21.0"

const (
	objectName = "kbs"
	podPort    = 8080
	keysDir    = "/etc/kbs/keys"
	configDir  = "/etc/kbs/config"
	storageDir = "/var/lib/kbs"
)

//go:embed kbs.toml
var configText string

var configTemplate = template.Must(template.New("kbs.toml").Parse(configText))

func (s Setup) config(socket, keys, storage string) ([]byte, error) {
	var out bytes.Buffer
	err := configTemplate.Execute(&out, struct {
		Socket, Keys, Storage string
		VerifiesGPUs          bool
	}{socket, keys, storage, s.VerifiesGPUs})
	return out.Bytes(), err
}

// manifests have only the keys that the broker itself needs: not the CA's, the admin's, or the one that seals.
func (s Setup) manifests(files map[string][]byte) ([]byte, error) {
	config, err := s.config("0.0.0.0:"+strconv.Itoa(podPort), keysDir, storageDir)
	if err != nil {
		return nil, err
	}
	keys := map[string][]byte{}
	for _, name := range []string{"tls.key", "tls.pem", "token.key", "token.pem", "admin.pem"} {
		keys[name] = files[name]
	}
	meta := metav1.ObjectMeta{Namespace: s.Namespace, Name: objectName, Labels: map[string]string{"app.kubernetes.io/name": objectName}}
	core := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	port, _ := strconv.ParseInt(s.port(), 10, 32)

	var documents [][]byte
	for _, object := range []any{
		corev1.Namespace{TypeMeta: core("Namespace"), ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}},
		corev1.Secret{TypeMeta: core("Secret"), ObjectMeta: meta, Data: keys},
		corev1.ConfigMap{TypeMeta: core("ConfigMap"), ObjectMeta: meta, Data: map[string]string{"kbs.toml": string(config), "refuse-all.rego": refuseAll}},
		corev1.PersistentVolumeClaim{TypeMeta: core("PersistentVolumeClaim"), ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		}},
		s.deployment(meta, names.Hash(slices.Concat(config, keys["tls.pem"], keys["token.pem"], keys["admin.pem"]))),
		corev1.Service{TypeMeta: core("Service"), ObjectMeta: meta, Spec: corev1.ServiceSpec{
			Selector: meta.Labels, Ports: []corev1.ServicePort{{Name: "https", Port: int32(port), TargetPort: intstr.FromInt32(podPort)}},
		}},
	} {
		document, err := yaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// start puts the policy that refuses everything into a new volume before the broker can write its own.
var start = "umask 077; policy=" + path.Join(storageDir, policyFile) + `; mkdir -p "${policy%/*}"; ` +
	`[ -s "$policy" ] || cat ` + configDir + `/refuse-all.rego >"$policy"; ` +
	"exec /usr/local/bin/kbs --config-file " + configDir + "/kbs.toml"

// deployment restarts its pod for other settings, because the broker reads its files only once.
func (s Setup) deployment(meta metav1.ObjectMeta, settings string) appsv1.Deployment {
	const user int64 = 65532
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
		HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(podPort), Scheme: corev1.URISchemeHTTPS},
	}}
	container := corev1.Container{
		Name: objectName, Image: s.Image, Command: []string{"sh", "-ec", start}, ReadinessProbe: probe, LivenessProbe: probe,
		VolumeMounts: []corev1.VolumeMount{
			{Name: "keys", MountPath: keysDir, ReadOnly: true}, {Name: "config", MountPath: configDir, ReadOnly: true}, {Name: "storage", MountPath: storageDir},
		},
		SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
	}
	pod := corev1.PodSpec{
		Containers: []corev1.Container{container}, AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsUser: new(user), RunAsNonRoot: new(true), FSGroup: new(user), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Volumes: []corev1.Volume{
			{Name: "keys", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: objectName, DefaultMode: new(int32(0o440))}}},
			{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: objectName}}}},
			{Name: "storage", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: objectName}}},
		},
	}
	return appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: meta,
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}, Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels, Annotations: map[string]string{"ccruntime.confidentialcontainers.org/settings": settings}}, Spec: pod,
			},
		},
	}
}
