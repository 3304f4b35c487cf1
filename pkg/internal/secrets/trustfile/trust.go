package trustfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/measure"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/snp"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/trustee"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/input"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/initdatafile"
)

// builder gathers what the files say.
type builder struct {
	registry measure.Registry
	trust    trustee.Trust
	warnings []string
	xfams    []string
	// pods are those of all the workloads.
	pods []input.Pod
}

// Trust computes every reference value, for each revision that the files name, and gathers the grants.
func (s Set) Trust(ctx context.Context, registry measure.Registry) (trust trustee.Trust, warnings []string, err error) {
	b := builder{registry: registry, trust: trustee.Trust{IsComputed: true, Files: s.Names()}}
	for _, file := range s {
		if err := errors.Join(b.addHosts(file), b.addWorkloads(file)); err != nil {
			return trustee.Trust{}, nil, err
		}
	}
	hasRuntime := false
	for _, file := range s {
		for i, runtime := range file.Runtimes {
			if err := b.addRuntime(ctx, file, runtime); err != nil {
				return trustee.Trust{}, nil, file.fault(fmt.Sprintf("runtimes[%d]", i), err)
			}
			hasRuntime = true
		}
	}
	if !hasRuntime {
		return trustee.Trust{}, nil, errors.New("no trust file has runtimes: name the CcRuntime's file in one, or give that one with -f too")
	}
	b.trust.Trial = len(b.trust.Measurements) == 0
	if len(b.trust.SNPDigests) == 0 {
		b.trust.SNPLevels = nil
	}
	b.trust.ImagePolicies, err = s.imagePolicies(b.trust.Grants)
	return b.trust, b.warnings, err
}

func (b *builder) addHosts(file File) error {
	for i, f := range file.SNPFirmware {
		if slices.Contains([]*uint8{f.Bootloader, f.TEE, f.SNP, f.Microcode}, nil) {
			return file.fault(fmt.Sprintf("snpFirmware[%d]", i), errors.New("give bootloader, tee, snp and microcode, which `snphost show tcb` prints"))
		}
		level := trustee.SNPLevel{Bootloader: int(*f.Bootloader), TEE: int(*f.TEE), SNP: int(*f.SNP), Microcode: int(*f.Microcode)}
		b.trust.SNPLevels = append(b.trust.SNPLevels, level)
	}
	for i, text := range file.TDXXFAM {
		xfam, err := trustee.ParseXFAM(text)
		if err != nil {
			return file.fault(fmt.Sprintf("tdxXFAM[%d]", i), err)
		}
		b.xfams = append(b.xfams, xfam)
	}
	return nil
}

func (b *builder) addRuntime(ctx context.Context, file File, runtime Runtime) error {
	if runtime.File == "" {
		return errors.New("file: is required: name the CcRuntime's file")
	}
	source, err := load(file.locate(runtime.File), initdatafile.ReadCcRuntime)
	if err != nil {
		return err
	}
	if source.Broker().URL == "" {
		return fmt.Errorf("%s has no key broker: set spec.attestation.kbs", runtime.File)
	}
	grant := trustee.Grant{Source: file.Name + ": " + runtime.File, InitData: source.Document, Runtime: source.Runtime, Config: source.Config}
	b.trust.Grants = append(b.trust.Grants, grant)

	classes, err := b.classesToMeasure(*source.Runtime, runtime)
	if err != nil || len(classes) == 0 {
		return err
	}
	from := measure.Source{Registry: b.registry, Release: kata.ParseRelease(runtime.KataRelease)}
	if runtime.KataRelease != "" && from.Release == 0 {
		return fmt.Errorf("kataRelease: give %s or a later one, such as %s", kata.OldestKnown, kata.NewestKnown)
	}
	if runtime.Payload != "" {
		from.PayloadDir = file.locate(runtime.Payload)
	}
	payload, err := measure.Open(ctx, *source.Runtime, from)
	if err != nil {
		return fmt.Errorf("%s: %w", runtime.File, err)
	}
	defer payload.Close()
	for _, handler := range classes {
		class, err := payload.Class(handler)
		if err == nil {
			err = b.addClass(ctx, grant, runtime, class)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) classesToMeasure(resolved resolve.Resolved, runtime Runtime) (classes []nodespec.Class, err error) {
	if resolved.Custom {
		return nil, errors.New("the guests of a custom payload cannot be computed: use `ccruntime trustee --snp-digests` or --tdx")
	}
	for _, class := range resolved.Spec.Classes {
		switch shim := class.Shim(); {
		case !measure.CanMeasure(shim), len(runtime.Classes) > 0 && !slices.Contains(runtime.Classes, class.Name):
			continue
		case shim.TEE == result.SNP && len(b.trust.SNPLevels) == 0:
			return nil, fmt.Errorf("%s needs snpFirmware: add the levels that `snphost show tcb` prints on each kind of host", class.Name)
		case shim.TEE == result.TDX && len(b.xfams) == 0:
			return nil, fmt.Errorf(`%s needs tdxXFAM: add the value of each kind of processor, such as ["e702060000000000"]`, class.Name)
		}
		classes = append(classes, class)
	}
	for _, name := range slices.Concat(runtime.Classes, slices.Sorted(maps.Keys(runtime.CommandLines))) {
		if !slices.ContainsFunc(classes, func(class nodespec.Class) bool { return class.Name == name }) {
			return nil, fmt.Errorf("%q is not a class of %s for SEV-SNP or TDX: correct it in classes or commandLines", name, runtime.File)
		}
	}
	return classes, nil
}

func (b *builder) addClass(ctx context.Context, of trustee.Grant, runtime Runtime, class measure.Class) error {
	class.GivenLine = runtime.CommandLines[class.Name]
	var specs []corev1.PodSpec
	for _, pod := range b.pods {
		if of.Runtime.HandlerOf(pod.ClassName()) == class.Name {
			specs = append(specs, pod.Spec)
		}
	}
	vcpus, err := class.VCPUs(specs)
	if err != nil {
		return err
	}
	if runtime.VCPUs != (intstr.IntOrString{}) {
		more, err := measure.ParseVCPUs(runtime.VCPUs.String())
		if err != nil {
			return fmt.Errorf("vcpus: %w", err)
		}
		vcpus = slices.Compact(slices.Sorted(slices.Values(append(vcpus, more...))))
	}
	report, warnings, err := class.Measure(ctx, vcpus, snp.DefaultGuestFeatures)
	if err != nil {
		return err
	}
	b.warnings = append(b.warnings, warnings...)
	b.trust.AddReport(of.MeasurementOf(class.Name), report, b.xfams)
	return nil
}
