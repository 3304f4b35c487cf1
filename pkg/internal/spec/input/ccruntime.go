package input

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// CcRuntime returns the one CcRuntime in data, if the API server would accept it.
// Problems with fields are returned as an *Error.
func CcRuntime(data []byte) (*v1beta1.CcRuntime, error) {
	return load(data, func(*v1beta1.CcRuntime) []resolve.Finding { return nil })
}

// UsableCcRuntime is like CcRuntime, but also reports the errors that the operator would find.
func UsableCcRuntime(data []byte) (*v1beta1.CcRuntime, error) {
	return load(data, resolveErrors)
}

// UsableCcRuntimes returns the good CcRuntimes of one file, and an error for each bad one. If required is set, it is an error to have none.
func UsableCcRuntimes(data []byte, required bool) (found []*v1beta1.CcRuntime, problems []error) {
	objects, err := usual.objectsIn(data)
	if err != nil {
		return nil, []error{err}
	}
	candidates := ccRuntimesAmong(objects)
	if len(candidates) == 0 && required {
		return nil, []error{noCcRuntime(objects)}
	}
	for _, object := range candidates {
		cr, err := checked(object, resolveErrors)
		switch {
		case err == nil:
			found = append(found, cr)
		case len(candidates) > 1:
			problems = append(problems, fmt.Errorf("%s: %w", Describe([]Object{object}), err))
		default:
			problems = append(problems, err)
		}
	}
	return found, problems
}

func resolveErrors(cr *v1beta1.CcRuntime) []resolve.Finding {
	_, findings := resolve.Resolve(cr)
	return findings.Errors
}

func load(data []byte, operatorErrors func(*v1beta1.CcRuntime) []resolve.Finding) (*v1beta1.CcRuntime, error) {
	object, err := onlyCcRuntime(data)
	if err != nil {
		return nil, err
	}
	return checked(object, operatorErrors)
}

func checked(object Object, operatorErrors func(*v1beta1.CcRuntime) []resolve.Finding) (*v1beta1.CcRuntime, error) {
	validator, err := crdSchema()
	if err != nil {
		return nil, err
	}
	// The API server ignores a submitted status, and writes managedFields itself.
	delete(object.Fields, "status")
	delete(mappingAt(object.Fields, "metadata"), "managedFields")
	if values, _ := measure(object.Fields); values > maxSpecValues {
		return nil, fmt.Errorf("the CcRuntime has %d values, over the limit of %d: shorten its longest list", values, maxSpecValues)
	}
	errs := validator.validate(object.Fields)
	errs = append(errs, checkType(object.Fields)...)
	metadata, metadataErrs := readMetadata(object.Fields)
	errs = append(errs, metadataErrs...)

	cr := &v1beta1.CcRuntime{ObjectMeta: metadata}
	cr.SetGroupVersionKind(v1beta1.GroupVersion.WithKind(v1beta1.Kind))
	var fromOperator []resolve.Finding
	if !isOversized(errs) {
		err := convert(object.Fields["spec"], &cr.Spec)
		if err != nil && len(errs) == 0 {
			errs = append(errs, field.TypeInvalid(field.NewPath("spec"), field.OmitValueType{}, strings.TrimPrefix(err.Error(), "json: ")))
		}
		// The decoder skips a value of the wrong type and goes on. After any other error, the spec is too incomplete to check.
		if err == nil || strings.Contains(err.Error(), "cannot unmarshal") {
			fromOperator = operatorErrors(cr)
		}
	}
	if err := newError(append(merge(errs, fromOperator), object.Duplicates...)); err != nil {
		return nil, err
	}
	return cr, nil
}

// Status returns the status that a saved CcRuntime has in its file. It is empty if there is none that can be read.
func Status(data []byte) (status v1beta1.CcRuntimeStatus) {
	object, err := onlyCcRuntime(data)
	if err != nil || convert(object.Fields["status"], &status) != nil {
		return v1beta1.CcRuntimeStatus{}
	}
	return status
}

func convert(value, target any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(data, target)
}

func onlyCcRuntime(data []byte) (Object, error) {
	objects, err := usual.objectsIn(data)
	if err != nil {
		return Object{}, err
	}
	found := ccRuntimesAmong(objects)
	switch len(found) {
	case 0:
		return Object{}, noCcRuntime(objects)
	case 1:
		return found[0], nil
	}
	return Object{}, fmt.Errorf("found %d CcRuntimes (%s): give one at a time", len(found), Describe(found))
}

// HasCcRuntime reports whether one of the objects has that kind, in any case.
func HasCcRuntime(objects []Object) bool { return slices.ContainsFunc(objects, isCcRuntime) }

// isCcRuntime is false of one in a Template, which `oc process` has yet to fill in.
func isCcRuntime(o Object) bool { return strings.EqualFold(o.Kind, v1beta1.Kind) && !o.isInTemplate }

func ccRuntimesAmong(objects []Object) []Object {
	found := slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !isCcRuntime(o) })
	if len(found) == 0 {
		// Look for an object of our API version whose kind is misspelt or missing.
		found = slices.DeleteFunc(slices.Clone(objects), func(o Object) bool {
			_, isTypo := spelling.Nearest(o.Kind, []string{v1beta1.Kind})
			return o.isInTemplate || o.Fields["apiVersion"] != v1beta1.GroupVersion.String() || o.Kind != "" && !isTypo
		})
	}
	return found
}

func noCcRuntime(objects []Object) error {
	return fmt.Errorf("found no CcRuntime; the input holds %s: give a file with kind %s and apiVersion %s",
		Describe(objects), v1beta1.Kind, v1beta1.GroupVersion)
}

func checkType(fields map[string]any) field.ErrorList {
	var errs field.ErrorList
	for key, want := range map[string]string{"apiVersion": v1beta1.GroupVersion.String(), "kind": v1beta1.Kind} {
		if got, _ := fields[key].(string); got != want {
			errs = append(errs, field.Invalid(field.NewPath(key), got, "must be "+want))
		}
	}
	return errs
}

var metadataFields = []string{"annotations", "finalizers", "generateName", "labels", "name", "namespace", "ownerReferences"}

func readMetadata(fields map[string]any) (metav1.ObjectMeta, field.ErrorList) {
	path := field.NewPath("metadata")
	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(fields, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		detail := err.Error() + "; put quotes around names, labels and annotations"
		return metav1.ObjectMeta{}, field.ErrorList{field.TypeInvalid(path, field.OmitValueType{}, detail)}
	}
	if metadata == nil {
		metadata = &metav1.ObjectMeta{}
	}
	var errs field.ErrorList
	for _, unknownPath := range unknown {
		key := strings.TrimPrefix(unknownPath, "metadata.")
		errs = append(errs, unknownField(path.Child(shorten(key)), spellingHint(key, metadataFields)))
	}
	// The API server drops the namespace of a cluster-scoped object.
	metadata.Namespace = ""
	if metadata.Name == "" {
		return *metadata, append(errs, field.Required(path.Child("name"), ""))
	}
	return *metadata, append(errs, apivalidation.ValidateObjectMeta(metadata, false, apivalidation.NameIsDNSSubdomain, path)...)
}
