package result

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Decode reads a result. Fields that a newer installer adds are ignored.
func Decode(data []byte) (Result, error) {
	var r Result
	if err := json.Unmarshal(data, &r); err != nil {
		return Result{}, fmt.Errorf("not an installer result: %w", err)
	}
	if r.Version < 1 || r.Action == "" {
		return Result{}, errors.New("not an installer result: it has no version or no action")
	}
	if r.Version > Version {
		return Result{}, fmt.Errorf("the installer's result has format %d, and this release reads up to %d: upgrade the operator or unset spec.installerImage", r.Version, Version)
	}
	return r, nil
}
