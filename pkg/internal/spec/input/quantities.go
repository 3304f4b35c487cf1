package input

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Kubernetes' parser takes minutes over a quantity such as 1e-999999999, or one of millions of digits. They are refused before it runs.
const maxQuantityLength = 1000

var (
	// A CcRuntime's quantities are also compared, which is slow sooner than parsing is.
	tooLargeToCompare = regexp.MustCompile(`[0-9.][eE][+-]?[0-9]{3}`)
	tooSmallToParse   = regexp.MustCompile(`[0-9.][eE]-[0-9]{6}`)
)

// quantityProblem says why a quantity must not be parsed, or returns "".
func quantityProblem(text string, hugeExponent *regexp.Regexp) string {
	switch {
	case len(text) > maxQuantityLength:
		return fmt.Sprintf("a quantity may have at most %d characters", maxQuantityLength)
	case hugeExponent.MatchString(text):
		return "the exponent is too large: use two digits at most"
	}
	return ""
}

// slowQuantities finds such quantities in a value that is about to be decoded into a type.
func slowQuantities(value any, into reflect.Type, path string) (findings []resolve.Finding) {
	for into.Kind() == reflect.Pointer || into.Kind() == reflect.Slice {
		into = into.Elem()
	}
	switch value := value.(type) {
	case string:
		if problem := quantityProblem(value, tooSmallToParse); problem != "" && into == reflect.TypeFor[resource.Quantity]() {
			return []resolve.Finding{{Field: shorten(strings.TrimPrefix(path, ".")), Message: problem}}
		}
	case []any:
		for i, item := range value {
			findings = append(findings, slowQuantities(item, into, fmt.Sprintf("%s[%d]", path, i))...)
		}
	case map[string]any:
		for key, item := range value {
			if itemType := typeOfKey(into, key); itemType != nil {
				findings = append(findings, slowQuantities(item, itemType, path+"."+key)...)
			}
		}
	}
	return findings
}

// typeOfKey returns the type of a map's values, or of a struct's field by its JSON name. It is nil if there is none.
func typeOfKey(at reflect.Type, key string) reflect.Type {
	switch at.Kind() {
	case reflect.Map:
		return at.Elem()
	case reflect.Struct:
		fields := reflect.VisibleFields(at)
		if i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return jsonName(f) == key }); i >= 0 {
			return fields[i].Type
		}
	}
	return nil
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}
