package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// CanMeasure reports whether a shim's guests have values that can be computed.
func CanMeasure(shim kata.Shim) bool { return shim.TEE == result.SNP || shim.TEE == result.TDX }

// FindClass picks a class by name. With no name, it picks the only SEV-SNP class, or else the only one that can be measured.
func FindClass(spec nodespec.Spec, name string, tee result.Feature) (nodespec.Class, error) {
	var names []string
	var candidates, withSNP []nodespec.Class
	for _, class := range spec.Classes {
		shim := class.Shim()
		switch {
		case tee != "" && shim.TEE != tee:
		case class.Name == name:
			return class, nil
		case CanMeasure(shim):
			names, candidates = append(names, class.Name), append(candidates, class)
			if shim.TEE == result.SNP {
				withSNP = append(withSNP, class)
			}
		}
	}
	switch {
	case len(candidates) == 0:
		return nodespec.Class{}, errors.New("it has no such class: only one for SEV-SNP or TDX, such as kata-qemu-snp, can be measured")
	case name == "" && len(withSNP) == 1:
		return withSNP[0], nil
	case name == "" && len(candidates) == 1:
		return candidates[0], nil
	}
	return nodespec.Class{}, fmt.Errorf("--class must name one of %s", strings.Join(names, ", "))
}

// Class is a class as a node would configure it.
type Class struct {
	Name string
	// GivenLine, if it is set, takes the place of the kernel command line that would be computed.
	GivenLine string
	guest     kataconfig.Guest
	payload   *Payload
}

// Class configures one of the CcRuntime's classes.
func (p *Payload) Class(class nodespec.Class) (Class, error) {
	config, err := p.configure(class)
	if err != nil {
		return Class{}, fmt.Errorf("%s: %w", class.Name, err)
	}
	config.Guest.BootSector = p.bootSectors[config.Guest.Image]
	return Class{Name: class.Name, guest: config.Guest, payload: p}, nil
}

// VCPUs lists the numbers that the guests of some pods have, on containerd and on CRI-O, and that of a pod with no limits.
func (c Class) VCPUs(pods []corev1.PodSpec) ([]int, error) {
	counts := []int{c.guest.VCPUs(kataconfig.Limits{})}
	if counts[0] == 0 {
		return nil, fmt.Errorf("%s: with a negative default_vcpus, a guest has as many vCPUs as its host: set a number in the class's kataConfig", c.Name)
	}
	for _, spec := range pods {
		limits := resource.PodLimits(&corev1.Pod{Spec: spec}, resource.PodResourcesOptions{ExcludeOverhead: true})
		counts = append(counts, c.guest.VCPUs(kataconfig.Limits{MilliCPU: limits.Cpu().MilliValue(), HasMemory: !limits.Memory().IsZero()}))
	}
	slices.Sort(counts)
	return slices.Compact(counts), nil
}

// CommandLine is that of the class's guest with some vCPUs. It is not checked.
func (c Class) CommandLine(vcpus int) (string, error) {
	if c.GivenLine != "" {
		return withCPULimit(c.GivenLine, vcpus), nil
	}
	line, err := c.guest.CommandLine(vcpus)
	if errors.Is(err, kataconfig.ErrUnknownRelease) && c.guest.Release != 0 {
		return "", fmt.Errorf("%s: %w, and the payload is %s: give --cmdline, or commandLines in trust.yaml", c.Name, err, c.guest.Release)
	}
	if errors.Is(err, kataconfig.ErrUnknownRelease) {
		return "", fmt.Errorf("%s: %w. If the payload is one of those, keep its tag beside the digest, as in kata-deploy:4.1.0@sha256:DIGEST, "+
			"or give --kata-release. If not, give --cmdline. In trust.yaml these are kataRelease and commandLines", c.Name, err)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", c.Name, err)
	}
	return line, nil
}

// Measure reads the files that the class boots. It refuses a guest whose measurement would not cover all that it runs.
func (c Class) Measure(ctx context.Context, vcpus []int, guestFeatures uint64) (report Report, warnings []string, err error) {
	launch := Launch{TEE: c.guest.Shim.TEE, GuestFeatures: guestFeatures}
	for _, count := range vcpus {
		line, err := c.CommandLine(count)
		if err != nil {
			return Report{}, nil, err
		}
		launch.Sizes = append(launch.Sizes, Size{count, line})
	}
	if err := c.check(launch.Sizes[0].CommandLine); err != nil {
		return Report{}, nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	files, err := ReadFiles(c.guest.Firmware, c.guest.Kernel, c.guest.Initrd, func(name string) ([]byte, error) { return c.payload.read(ctx, name) })
	if err == nil {
		report, err = launch.Measure(files)
	}
	if err != nil {
		return Report{}, nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	report.Class, report.Payload = c.Name, c.payload.spec.PayloadImage
	return report, append(launch.Warnings(), c.differences(launch.Sizes[0])...), nil
}

func (c Class) check(line string) error {
	switch shim := c.guest.Shim; {
	case !CanMeasure(shim):
		return errors.New("it has neither SEV-SNP nor TDX, so it has no values to compute")
	case shim.TEE == result.TDX && c.guest.Release.Before(3, 27):
		return errors.New("before Kata 3.27 a TDX guest boots from the host's QEMU, so its values cannot be computed: use a newer payloadImage")
	case c.guest.Firmware == "" || c.guest.Kernel == "":
		return errors.New("its configuration names no firmware or no kernel: set both in the class's kataConfig")
	}
	words := parseLine(line)
	if err := words.check(); err != nil {
		return err
	}
	if err := words.checkVerity(c.guest); err != nil {
		return err
	}
	return words.checkHas(c.guest.KernelParams())
}

// differences tell of a given line that is not the one that would have been computed.
func (c Class) differences(size Size) []string {
	if computed, err := c.guest.CommandLine(size.VCPUs); err == nil && computed != size.CommandLine {
		return []string{"the command line that you gave is not the one that this release of Kata gives " + c.Name + ": leave it out to have it computed"}
	}
	return nil
}
