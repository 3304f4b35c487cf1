// Package protect gives each confidential workload of a manifest a policy of its own, pins its images, and seals its Secrets.
package protect

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/seal"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/manifestedit"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/podsummary"
)

// Registry says what an image holds.
type Registry interface {
	Describe(ctx context.Context, reference, arch string) (mirror.Description, error)
}

// Options are the same for every workload.
type Options struct {
	// Runtime has an Attestation.
	Runtime      resolve.Resolved
	Registry     Registry
	Architecture string
	// Key is nil if the user gave none. Then each Secret must be sealed already.
	Key *seal.Key
	// Repository, if it is set, takes the place of a Secret's namespace in the paths of its resources.
	Repository    string
	LogsArePublic bool
}

// Result is a manifest that is safe to apply.
type Result struct {
	Manifest []byte
	// Notes has a line about each workload.
	Notes, Warnings []string
}

// job is the work on one manifest.
type job struct {
	Options
	Result
	objects *objects
	// summaries are applied first, and so make a place for each pod's annotations.
	summaries, changes []manifestedit.Change
	// problems each name a field and its fix.
	problems []error
	images   map[string]mirror.Description
}

// Manifest returns the manifest with the changes, and all else as it was. It refuses whatever a policy could not pin.
func Manifest(ctx context.Context, data []byte, options Options) (Result, error) {
	manifest, err := input.Workloads(data)
	if err != nil {
		return Result{}, err
	}
	j := &job{Options: options, images: map[string]mirror.Description{}}
	j.objects, err = readObjects(manifest.Objects)
	if err != nil {
		return Result{}, err
	}
	if err := j.checkRoomFor(manifest.Pods); err != nil {
		return Result{}, err
	}
	var others []input.Pod
	for _, pod := range manifest.Pods {
		if class, isConfidential := j.classOf(pod); isConfidential {
			j.protect(ctx, pod, manifest.Objects[pod.Object], class)
		} else {
			others = append(others, pod)
			j.Notes = append(j.Notes, pod.Title()+" is left as it is, because its runtimeClassName is not a confidential class of the CcRuntime")
		}
	}
	if len(others) == len(manifest.Pods) {
		return Result{}, manifest.WithWarnings(errors.New("no pod has a confidential class: set runtimeClassName to " + j.classAdvice()))
	}
	j.checkSecrets(manifest.Pods, others)
	if err := errors.Join(j.problems...); err != nil {
		return Result{}, err
	}
	edited, err := manifestedit.Apply(manifest, j.summaries, j.changes)
	j.Manifest, j.Warnings = edited.Data, append(j.Warnings, edited.Warnings...)
	return j.Result, err
}

// checkRoomFor spares the minutes of work on a result that would be too large to read back.
func (j *job) checkRoomFor(pods []input.Pod) error {
	count := 0
	for _, pod := range pods {
		if _, isConfidential := j.classOf(pod); isConfidential {
			count++
		}
	}
	smallest := initdata.Encode(workload.Pod{}.InitData(j.Runtime.Attestation.InitData).Text)
	if count*len(smallest) > input.MaxManifestBytes {
		return fmt.Errorf("the initdata of %d workloads would take over %d MiB, which is the limit for a manifest: split the file",
			count, input.MaxManifestBytes>>20)
	}
	return nil
}

func (j *job) classOf(pod input.Pod) (class nodespec.Class, isConfidential bool) {
	for _, class := range j.Runtime.Spec.Classes {
		if class.Name == j.Runtime.HandlerOf(pod.ClassName()) {
			return class, class.Shim().IsConfidential()
		}
	}
	return class, false
}

func (j *job) classAdvice() string {
	var names []string
	for _, class := range j.Runtime.Spec.Classes {
		if class.Shim().IsConfidential() {
			names = append(names, class.Name)
		}
	}
	if len(names) == 0 {
		return "one such as kata-qemu-snp, and add that class to the CcRuntime"
	}
	return strings.Join(names, " or ")
}

func (j *job) protect(ctx context.Context, pod input.Pod, object input.Object, class nodespec.Class) {
	before := len(j.problems)
	p := &pinning{job: j, pod: pod, warned: map[string]bool{}}
	p.checkIsWhole(object)
	if len(j.problems) > before {
		return
	}
	described := p.describe(ctx, class)
	if len(j.problems) > before {
		return
	}
	document := described.InitData(j.Runtime.Attestation.InitData)
	for _, fault := range document.Check().Faults {
		p.refuse("spec", "%s. A pod's arguments, its variables and its ConfigMaps' values are part of its policy: move that to a Secret", fault)
	}
	// The description is in each token of the guest's, which must fit a request's headers.
	if size := len(document.Text); size > initdata.MaxStableBytes {
		p.refuse("spec", "its initdata would take %d KiB, over the limit of 64 KiB: move large values from variables into the image", size>>10)
	}
	present, _ := initdata.Decode(pod.Annotations[initdata.Annotation])
	if _, isOurs := workload.Of(present); present.Text != "" && !isOurs && !present.IsGenerated() {
		p.warn("the initdata that it had is replaced by the CcRuntime's, with the new policy")
	}
	if why := j.Runtime.WhyNotLocked(class.Name); why != "" {
		p.warn("`ccruntime trustee` will give it no secret beyond a trial, because the guests of %s are not locked: %s", class.Name, why)
	}
	if pod.IsCustom {
		p.warn("its guest will refuse any container, variable, argument or mount that the controller of a %s adds: start one pod before you rely on it", pod.Kind)
	}
	encoded := initdata.Encode(document.Text)
	j.changes = append(j.changes, manifestedit.Annotation(pod, initdata.Annotation, encoded))
	j.summaries = append(j.summaries, podsummary.Change(pod, document, encoded))
	j.Notes = append(j.Notes, noteOn(pod, document, described))
}

func noteOn(pod input.Pod, document initdata.Document, described workload.Pod) string {
	note := pod.Title() + " gets the initdata " + document.Digest()
	if len(described.Secrets) == 0 {
		return note
	}
	var paths []string
	for _, resource := range described.Secrets {
		paths = append(paths, string(resource))
	}
	return fmt.Sprintf("%s\n  In trust.yaml it needs resources: [%s]", note, strings.Join(paths, ", "))
}

// pinning is the work on one pod.
type pinning struct {
	*job
	pod       input.Pod
	described workload.Pod
	warned    map[string]bool
}

// refuse takes a field of the pod.
func (p *pinning) refuse(field, format string, args ...any) {
	p.refuseInWorkload(p.pod.Field(field), fmt.Sprintf(format, args...))
}

func (p *pinning) refuseInWorkload(field, problem string) {
	p.problems = append(p.problems, fmt.Errorf("%s: %s: %s", p.pod.Title(), field, problem))
}

func (p *pinning) warn(format string, args ...any) {
	if warning := p.pod.Title() + ": " + fmt.Sprintf(format, args...); !p.warned[warning] {
		p.Warnings, p.warned[warning] = append(p.Warnings, warning), true
	}
}
