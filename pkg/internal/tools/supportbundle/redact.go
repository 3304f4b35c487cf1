package supportbundle

import (
	"fmt"
	"reflect"
	"strings"
)

// Redacted stands where something was taken out.
const Redacted = "REDACTED"

// rule cleans one field in place.
type rule func(*redactor, reflect.Value)

// field names a field of a struct type.
type field struct {
	owner reflect.Type
	name  string
}

// allowList holds the rules of the fields that may keep some of their text.
type allowList map[field]rule

// allow gives a rule to some fields of T, whose names are separated by spaces.
func allow[T any](list allowList, how rule, names string) {
	owner := reflect.TypeFor[T]()
	for name := range strings.FieldsSeq(names) {
		if _, found := owner.FieldByName(name); !found {
			panic(fmt.Sprintf("the allow-list names %s.%s, which does not exist", owner, name))
		}
		list[field{owner, name}] = how
	}
}

// redactor hides all text that has no rule, so a field that is added to an API later is hidden too.
type redactor struct {
	allowed allowList
	// hidden holds the spellings of each value that was taken out, and shown the values that were kept.
	hidden  map[string][]string
	shown   map[string]bool
	striker *strings.Replacer
}

func newRedactor() *redactor {
	// Initdata assigns the name of a hash, which is also part of every image's digest.
	shown := map[string]bool{"sha256": true, "sha384": true, "sha512": true}
	return &redactor{allowed: allowedFields(), hidden: map[string][]string{}, shown: shown, striker: strings.NewReplacer()}
}

// clean changes the value that a pointer points to. Numbers, booleans and times stay.
func (r *redactor) clean(pointer any) { r.walk(reflect.ValueOf(pointer)) }

func (r *redactor) walk(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		if !isEnumeration(value.Type()) {
			hide(r, value)
		}
	case reflect.Pointer:
		r.walk(value.Elem())
	case reflect.Slice, reflect.Array:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			value.SetZero()
		}
		for i := range value.Len() {
			r.walk(value.Index(i))
		}
	case reflect.Map, reflect.Interface:
		// A map's keys are free text too.
		hide(r, value)
		value.SetZero()
	case reflect.Struct:
		for declared, child := range value.Fields() {
			if how := r.allowed[field{value.Type(), declared.Name}]; how != nil {
				how(r, child)
			} else if declared.IsExported() {
				r.walk(child)
			}
		}
	}
}

// isEnumeration is true for the string types of Kubernetes and OpenShift, such as a pod's phase or a UID.
func isEnumeration(t reflect.Type) bool {
	return strings.HasPrefix(t.PkgPath(), "k8s.io/") || strings.HasPrefix(t.PkgPath(), "github.com/openshift/api/")
}

// eachText makes a rule that changes every string in a field, at any depth.
func eachText(change func(*redactor, string) string) rule {
	var visit rule
	visit = func(r *redactor, value reflect.Value) {
		switch value.Kind() {
		case reflect.String:
			if value.Len() > 0 {
				value.SetString(change(r, value.String()))
			}
		case reflect.Pointer:
			visit(r, value.Elem())
		case reflect.Slice:
			for i := range value.Len() {
				visit(r, value.Index(i))
			}
		case reflect.Map:
			for key, entry := range value.Seq2() {
				changed := reflect.New(entry.Type()).Elem()
				changed.Set(entry)
				visit(r, changed)
				value.SetMapIndex(key, changed)
			}
		case reflect.Struct:
			for declared, child := range value.Fields() {
				if declared.IsExported() {
					visit(r, child)
				}
			}
		}
	}
	return visit
}

// whole makes a rule for a field of type T.
func whole[T any](change func(*redactor, T) T) rule {
	return func(r *redactor, value reflect.Value) { value.Set(reflect.ValueOf(change(r, value.Interface().(T)))) }
}

var (
	keep = eachText((*redactor).keep)
	hide = eachText((*redactor).hide)
)

func drop(_ *redactor, value reflect.Value) { value.SetZero() }

// keep is for names. Some people write a login before an image's name, and that does not stay.
func (r *redactor) keep(name string) string {
	kept := Credentials(name)
	r.shown[kept] = true
	if kept != name {
		r.learnLogin(name)
	}
	return kept
}

func (r *redactor) hide(text string) string {
	r.learn(text)
	return Redacted
}
