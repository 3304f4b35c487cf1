package controller

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
)

const (
	crdName = "ccruntimes.confidentialcontainers.org"
	crdFix  = "apply this release's deploy/crd/confidentialcontainers.org_ccruntimes.yaml with `kubectl apply -f`"
)

// checkCRD refuses a CRD older than the manager: the API server would silently drop the fields that it lacks.
func checkCRD(ctx context.Context, reader client.Reader) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := reader.Get(ctx, client.ObjectKey{Name: crdName}, &crd); apierrors.IsNotFound(err) {
		return fmt.Errorf("the CRD %s is not installed; %s", crdName, crdFix)
	} else if err != nil {
		return fmt.Errorf("reading the CRD %s: %w", crdName, err)
	}
	missing := []string{"version " + v1beta1.GroupVersion.Version}
	for _, version := range crd.Spec.Versions {
		if version.Name == v1beta1.GroupVersion.Version && version.Schema != nil {
			missing = missingFields(reflect.TypeFor[v1beta1.CcRuntime](), version.Schema.OpenAPIV3Schema, "")
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the installed CRD %s is older than this manager: it lacks %s; %s", crdName, phrase.Some(missing), crdFix)
	}
	return nil
}

// missingFields lists the fields of our own types that a schema does not have.
func missingFields(of reflect.Type, schema *apiextensionsv1.JSONSchemaProps, prefix string) []string {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		schema = schema.Items.Schema
	}
	if of.Kind() != reflect.Struct || of.PkgPath() != reflect.TypeFor[v1beta1.CcRuntime]().PkgPath() {
		return nil
	}
	var missing []string
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if child, ok := schema.Properties[name]; ok {
			missing = append(missing, missingFields(field.Type, &child, prefix+name+".")...)
		} else if name != "" {
			missing = append(missing, prefix+name)
		}
	}
	return missing
}
