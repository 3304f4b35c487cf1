package trustfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/trustee"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/workload"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
)

func (b *builder) addWorkloads(file File) error {
	for i, entry := range file.Workloads {
		if err := b.addWorkload(file, entry); err != nil {
			return file.fault(fmt.Sprintf("workloads[%d]", i), err)
		}
	}
	return nil
}

// addWorkload gives a resource that sealed values point to only to the pods that have them. Any other goes to each pod.
func (b *builder) addWorkload(file File, entry Workload) error {
	listed, err := entry.parseResources()
	if err != nil {
		return err
	}
	grants, err := b.grantsIn(file, entry)
	if err != nil {
		return err
	}
	forAll := slices.Clone(listed)
	for i, grant := range grants {
		pod, _ := workload.Of(grant.InitData)
		for _, secret := range pod.Secrets {
			if !slices.Contains(listed, secret) {
				return fmt.Errorf("%s has a sealed value for %s: add that to resources, if the workload is to have it", grant.Source, secret)
			}
		}
		grants[i].Resources = pod.Secrets
		forAll = slices.DeleteFunc(forAll, func(resource kbs.Resource) bool { return slices.Contains(pod.Secrets, resource) })
	}
	for _, grant := range grants {
		grant.Resources = slices.Concat(grant.Resources, forAll)
		b.trust.Grants = append(b.trust.Grants, grant)
	}
	return nil
}

func (w Workload) parseResources() (resources []kbs.Resource, err error) {
	for _, path := range w.Resources {
		resource, err := kbs.ParseResource(path)
		if err != nil {
			// It is not quoted, because the user may have written the secret itself.
			return nil, errors.New("resources: write each as REPOSITORY/TYPE/TAG, such as default/app/password")
		}
		resources = append(resources, resource)
	}
	return resources, nil
}

// grantsIn returns one for each of the entry's pods that has initdata, with no resources yet.
func (b *builder) grantsIn(file File, entry Workload) (grants []trustee.Grant, err error) {
	if entry.File == "" {
		return nil, errors.New("file: is required: name the output of `ccruntime protect`")
	}
	if entry.GPUs < 0 {
		return nil, errors.New("gpus: give zero or more")
	}
	manifest, err := load(file.locate(entry.File), input.Workloads)
	if err != nil {
		return nil, err
	}
	for _, warning := range manifest.Warnings {
		b.warnings = append(b.warnings, entry.File+": "+warning)
	}
	for _, pod := range manifest.Pods {
		annotation := pod.Annotations[initdata.Annotation]
		if annotation == "" || entry.Name != "" && pod.Name != entry.Name {
			continue
		}
		source := file.Name + ": " + entry.File + ": " + pod.Title()
		document, err := initdata.Decode(annotation)
		if err != nil {
			return nil, fmt.Errorf("%s: %s %w", source, initdata.Annotation, err)
		}
		if faults := document.Check().Faults; len(faults) > 0 {
			return nil, fmt.Errorf("%s: %s", source, faults[0])
		}
		b.pods, grants = append(b.pods, pod), append(grants, trustee.Grant{Source: source, InitData: document, GPUs: entry.GPUs})
	}
	if len(grants) == 0 {
		return nil, fmt.Errorf("%s has no such workload with initdata of its own: name the output of `ccruntime protect`, and check name", entry.File)
	}
	return grants, nil
}
