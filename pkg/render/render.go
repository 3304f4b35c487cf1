// Package render turns a CcRuntime into the files that install it on OpenShift
// with no operator. It needs no cluster, and equal inputs give equal bytes.
package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Format is a form of output.
type Format string

// The formats.
const (
	// Manifests is YAML for `oc apply`: the MachineConfig, a pool if needed, the RuntimeClasses and the admission policy for their pods.
	Manifests Format = "manifests"
	// Butane is the source of the MachineConfig.
	Butane Format = "butane"
	// Ignition is the MachineConfig's files and units.
	Ignition Format = "ignition"
	// NodeSpec is the input of ccruntime-node.
	NodeSpec Format = "nodespec"
	// HyperShift is a ConfigMap for a NodePool's spec.config, on the management cluster.
	HyperShift Format = "hypershift"
	// RuntimeClasses is the part of Manifests that a hosted cluster takes.
	RuntimeClasses Format = "runtimeclasses"
	// Images lists the images that nodes pull, one a line.
	Images Format = "images"
	// Policy is our part of the cluster's node disruption policy, for `oc apply --server-side`.
	// Unless the update strategy is RestartRuntime it is empty, and takes our entries out.
	Policy Format = "policy"
	// ImageSet is an ImageSetConfiguration for oc-mirror v2. Beyond Images, it lists the images
	// that only the operator runs, and it is the one format that a custom payload has.
	ImageSet Format = "imageset"
)

// Formats lists every format.
func Formats() []Format {
	return []Format{Manifests, Butane, Ignition, NodeSpec, HyperShift, RuntimeClasses, Images, Policy, ImageSet}
}

// Options are the choices that a CcRuntime does not hold. The zero value is usable.
type Options struct {
	// Role names an existing pool to install on. By default it follows from
	// spec.openshift.pool or spec.ccNodeSelector.
	Role string
	// InstallerImage holds ccruntime-node. spec.installerImage wins over it.
	InstallerImage string
	// OpenShiftVersion, 4.12 to 4.23 or 5.x, picks the Butane and Ignition versions.
	// The default suits them all, but only 4.17 and later take the admission policy for pods.
	OpenShiftVersion string
}

// Validate returns an error for an option that cannot be used.
func (o Options) Validate() error { return machineconfig.Options(o).Validate() }

// Finding is one thing to mend.
type Finding struct {
	// Field is a path such as spec.config.runtimeClasses[1].name.
	Field string
	// Message gives the cause and the fix.
	Message string
}

func (f Finding) String() string { return resolve.Finding(f).String() }

// InvalidError lists everything that keeps a CcRuntime from being rendered.
type InvalidError struct{ Findings []Finding }

func (e *InvalidError) Error() string {
	var internal input.Error
	for _, finding := range e.Findings {
		internal.Findings = append(internal.Findings, resolve.Finding(finding))
	}
	return internal.Error()
}

// File is one file of a Result.
type File struct {
	// Name is a plain file name.
	Name string
	Data []byte
}

// Result is a rendered CcRuntime.
type Result struct {
	// Files holds the output, with one Kubernetes object a file, in the order of applying.
	Files []File
	// Warnings say what will not work as the CcRuntime suggests.
	Warnings []Finding
}

// Bytes returns the files of one format as a single stream.
func (r Result) Bytes() []byte {
	var out []byte
	for i, file := range r.Files {
		if i > 0 {
			out = append(out, "---\n"...)
		}
		out = append(out, file.Data...)
	}
	return out
}

// Decode reads the one CcRuntime in YAML or JSON, which may hold other objects too.
// It refuses what the API server or the operator would, with an *InvalidError
// where fields are at fault.
func Decode(r io.Reader) (*v1beta1.CcRuntime, error) {
	data, err := input.Read(r)
	if err != nil {
		return nil, err
	}
	return decode(data)
}

func decode(data []byte) (*v1beta1.CcRuntime, error) {
	cr, err := input.UsableCcRuntime(data)
	if invalid, ok := errors.AsType[*input.Error](err); ok {
		return nil, &InvalidError{exported(invalid.Findings)}
	}
	return cr, err
}

// Render returns a CcRuntime in each of the formats, or as Manifests if none is given.
// It checks cr as Decode does, and does not change it.
func Render(cr *v1beta1.CcRuntime, options Options, formats ...Format) (Result, error) {
	if len(formats) == 0 {
		formats = []Format{Manifests}
	}
	for _, format := range formats {
		if !slices.Contains(Formats(), format) {
			return Result{}, fmt.Errorf("unknown format %q: use one of %v", format, Formats())
		}
	}
	if err := options.Validate(); err != nil {
		return Result{}, err
	}
	cr, err := validated(cr)
	if err != nil {
		return Result{}, err
	}
	job := newJob(cr, options, formats)
	job.findings.Sort()
	if len(job.findings.Errors) > 0 {
		return Result{}, &InvalidError{exported(job.findings.Errors)}
	}
	result := Result{Warnings: exported(job.findings.Warnings)}
	for _, format := range formats {
		files, err := job.files(format)
		if err != nil {
			return Result{}, err
		}
		result.Files = append(result.Files, files...)
	}
	return result, nil
}

// validated puts an object that a program built through the checks of one that was read.
func validated(cr *v1beta1.CcRuntime) (*v1beta1.CcRuntime, error) {
	typed := *cr
	typed.SetGroupVersionKind(v1beta1.GroupVersion.WithKind(v1beta1.Kind))
	data, err := json.Marshal(typed)
	if err != nil {
		return nil, fmt.Errorf("encoding the CcRuntime: %w", err)
	}
	return decode(data)
}

func exported(findings []resolve.Finding) []Finding {
	var out []Finding
	for _, finding := range findings {
		out = append(out, Finding(finding))
	}
	return out
}
