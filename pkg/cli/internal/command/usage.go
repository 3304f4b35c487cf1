// Package command holds what the verbs share: their common flags, and how they read input, write output and report wrong usage.
package command

import (
	"errors"
	"fmt"

	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

type misuse struct{ error }

func (e misuse) Unwrap() error { return e.error }

// UsageError marks a mistake on the command line, rather than in a file or a cluster.
func UsageError(err error) error { return misuse{err} }

// IsUsageError reports whether an error has that mark.
func IsUsageError(err error) bool { return errors.As(err, new(misuse)) }

// ParseEach reads every value of a flag that may be repeated.
func ParseEach[T any](flag string, texts []string, parse func(string) (T, error)) ([]T, error) {
	values := make([]T, len(texts))
	for i, text := range texts {
		var err error
		values[i], err = parse(text)
		if err != nil {
			return nil, UsageError(fmt.Errorf("--%s: %w", flag, err))
		}
	}
	return values, nil
}

// CheckName applies one of Kubernetes' rules for names to an argument.
func CheckName(argument, name string, problemsOf func(string) []string) error {
	if problems := problemsOf(name); len(problems) > 0 {
		return UsageError(fmt.Errorf("%s: %q is not valid: %s", argument, name, resolve.WithoutRegexp(problems[0])))
	}
	return nil
}
