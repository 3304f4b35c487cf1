package seal

import (
	"cmp"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

// Values are a Secret's, as the cluster would store them.
func Values(secret *corev1.Secret) map[string][]byte {
	values := map[string][]byte{}
	maps.Copy(values, secret.Data)
	for key, value := range secret.StringData {
		values[key] = []byte(value)
	}
	return values
}

// ResourceOf is where the key broker keeps a Secret's value: NAMESPACE/NAME/KEY. A repository takes the place of the namespace.
func ResourceOf(secret *corev1.Secret, key, repository string) (kbs.Resource, error) {
	resource, err := kbs.ParseResource(cmp.Or(repository, secret.Namespace, "default") + "/" + secret.Name + "/" + key)
	if err != nil {
		return "", errors.New("a key broker's path has only letters, digits, _, - and dots, and no part that starts with a dot: rename the key, or the Secret")
	}
	return resource, nil
}
