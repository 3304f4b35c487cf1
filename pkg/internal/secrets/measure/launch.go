// Package measure works out what SEV-SNP and TDX measure of a guest, from its files or from a CcRuntime's class.
package measure

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/snp"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/tdx"
)

const maxVCPUs = 512

// ParseVCPUs reads N or A-B, and lists the numbers.
func ParseVCPUs(text string) (counts []int, err error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	isInRange := 1 <= first && first <= last && last <= maxVCPUs
	if firstErr != nil || lastErr != nil || !isInRange {
		return nil, fmt.Errorf("%q is not a count from 1 to %d, or a range such as 1-8", text, maxVCPUs)
	}
	for count := first; count <= last; count++ {
		counts = append(counts, count)
	}
	return counts, nil
}

// File is one that a guest boots from.
type File struct {
	Name    string
	Content []byte
}

// Files are all that a TEE measures of a guest, but for its command line. Initrd is empty if there is none.
type Files struct{ Firmware, Kernel, Initrd File }

// ReadFiles takes an empty name for no initrd.
func ReadFiles(firmware, kernel, initrd string, read func(name string) ([]byte, error)) (Files, error) {
	files := Files{File{Name: firmware}, File{Name: kernel}, File{Name: initrd}}
	for _, file := range []*File{&files.Firmware, &files.Kernel, &files.Initrd} {
		if file.Name == "" {
			continue
		}
		var err error
		if file.Content, err = read(file.Name); err != nil {
			return Files{}, err
		}
	}
	return files, nil
}

// Size is a number of vCPUs, and the kernel command line that goes with it.
type Size struct {
	VCPUs       int
	CommandLine string
}

// Launch is how a guest is started, in at least one size.
type Launch struct {
	TEE           result.Feature
	Sizes         []Size
	GuestFeatures uint64
}

// Measure refuses a command line that starts another program, or names a second root.
func (l Launch) Measure(files Files) (Report, error) {
	if err := parseLine(l.Sizes[0].CommandLine).check(); err != nil {
		return Report{}, err
	}
	if l.TEE == result.TDX {
		return l.measureTDX(files)
	}
	guest, err := snp.NewGuest(files.Firmware.Content, files.Kernel.Content, files.Initrd.Content)
	if err != nil {
		return Report{}, fmt.Errorf("%s: %w", files.Firmware.Name, err)
	}
	report := Report{Version: Version, CommandLine: l.Sizes[0].CommandLine, GuestFeatures: l.GuestFeatures}
	for _, size := range l.Sizes {
		report.Digests = append(report.Digests, Digest{size.VCPUs, guest.LaunchDigest(size.CommandLine, size.VCPUs, l.GuestFeatures)})
	}
	return report, nil
}

func (l Launch) measureTDX(files Files) (report Report, err error) {
	if files.Initrd.Name != "" {
		return Report{}, errors.New("the values of a TDX guest that boots an initrd cannot be computed: boot an image, as Kata's TDX classes do from 3.27")
	}
	line := l.Sizes[0].CommandLine
	report = Report{Version: Version, CommandLine: line, RTMR2: tdx.RTMR2(line)}
	if report.MRTD, err = tdx.MRTD(files.Firmware.Content); err != nil {
		return Report{}, fmt.Errorf("%s: %w", files.Firmware.Name, err)
	}
	if report.RTMR1, err = tdx.RTMR1(files.Kernel.Content); err != nil {
		return Report{}, fmt.Errorf("%s: %w", files.Kernel.Name, err)
	}
	for _, size := range l.Sizes {
		if size.CommandLine != line {
			report.OtherRTMR2 = append(report.OtherRTMR2, Digest{size.VCPUs, tdx.RTMR2(size.CommandLine)})
		}
	}
	return report, nil
}

// Warnings tell of a command line that a guest is unlikely to have, or that its owner should not approve.
func (l Launch) Warnings() (warnings []string) {
	text := l.Sizes[0].CommandLine
	words := parseLine(text)
	isSameInEverySize := len(l.Sizes) > 1 && l.Sizes[1].CommandLine == text
	for _, check := range []struct {
		holds   bool
		warning string
	}{
		{strings.Contains(text, "initrd=initrd"),
			"the firmware adds initrd=initrd after the line is measured: remove it, unless you know that Kata passes it"},
		{strings.Contains(text, result.HiddenLogin),
			"the canary has hidden a proxy's login as " + result.HiddenLogin + ": put it back, or no guest will match"},
		{strings.ContainsAny(text, "\r\n"), "the command line has a line end in it, which is measured too: remove it, or no guest will match"},
		{strings.Contains(text, "agent.debug_console"),
			"the command line turns on the debug console, through which the host can ask for a shell in the guest: give such a guest no real secret"},
		{len(words.values("root")) > 0 && !words.hasVerity(true),
			"the command line has no dm-verity for the root filesystem, so these values do not cover it: give such a guest no real secret"},
		{cpuLimit.MatchString(text) && isSameInEverySize,
			"Kata sets nr_cpus to the number of vCPUs: measure each count with its own command line, or use -f and --class"},
	} {
		if check.holds {
			warnings = append(warnings, check.warning)
		}
	}
	return warnings
}
