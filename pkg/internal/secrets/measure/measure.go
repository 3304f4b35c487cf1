// Package measure works out the SEV-SNP launch digests of a guest, from its files or from a CcRuntime's class.
package measure

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/snp"
)

// Version is the format of a Report.
const Version = 1

// Report holds a guest's launch digests, and what they were made from.
type Report struct {
	Version int `json:"version"`
	// Class and Payload are empty for a guest that was given as files.
	Class         string   `json:"class,omitempty"`
	Payload       string   `json:"payload,omitempty"`
	CommandLine   string   `json:"cmdline"`
	GuestFeatures uint64   `json:"guestFeatures"`
	Digests       []Digest `json:"digests"`
}

// Digest is the launch digest, in hex, for one number of vCPUs.
type Digest struct {
	VCPUs  int    `json:"vcpus"`
	Digest string `json:"digest"`
}

// VCPUs is a range of counts, with both ends.
type VCPUs struct{ First, Last int }

const maxVCPUs = 512

// ParseVCPUs reads N or A-B.
func ParseVCPUs(text string) (VCPUs, error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	isInRange := 1 <= first && first <= last && last <= maxVCPUs
	if firstErr != nil || lastErr != nil || !isInRange {
		return VCPUs{}, fmt.Errorf("%q is not a count from 1 to %d, or a range such as 1-8", text, maxVCPUs)
	}
	return VCPUs{first, last}, nil
}

// Launch is how a guest is started.
type Launch struct {
	CommandLine   string
	VCPUs         VCPUs
	GuestFeatures uint64
	// CountsCPUs has nr_cpus on the command line follow the number of vCPUs, as Kata's Go shim before 3.32 does.
	CountsCPUs bool
}

var cpuLimit = regexp.MustCompile(`(^| )nr_cpus=\d+`)

// Measure returns a digest for each number of vCPUs.
func (l Launch) Measure(guest *snp.Guest) Report {
	report := Report{Version: Version, CommandLine: l.CommandLine, GuestFeatures: l.GuestFeatures}
	for count := l.VCPUs.First; count <= l.VCPUs.Last; count++ {
		line := l.CommandLine
		if l.CountsCPUs {
			line = cpuLimit.ReplaceAllString(line, "${1}nr_cpus="+strconv.Itoa(count))
		}
		report.Digests = append(report.Digests, Digest{count, guest.LaunchDigest(line, count, l.GuestFeatures)})
	}
	return report
}

// Warnings tell of a command line that a guest is unlikely to have, or that its owner should not approve.
func (l Launch) Warnings() (warnings []string) {
	for _, check := range []struct {
		holds   bool
		warning string
	}{
		{strings.Contains(l.CommandLine, "initrd=initrd"),
			"the firmware adds initrd=initrd after the line is measured: remove it, unless you know that Kata passes it"},
		{strings.Contains(l.CommandLine, result.HiddenLogin),
			"the canary has hidden a proxy's login as " + result.HiddenLogin + ": put it back, or no guest will match"},
		{strings.ContainsAny(l.CommandLine, "\r\n"), "the command line has a line end in it, which is measured too: remove it, or no guest will match"},
		{strings.Contains(l.CommandLine, "agent.debug_console"),
			"the command line turns on the debug console, through which the host can ask for a shell in the guest: give such a guest no real secret"},
		{cpuLimit.MatchString(l.CommandLine) && !l.CountsCPUs && l.VCPUs.First != l.VCPUs.Last,
			"Kata sets nr_cpus to the number of vCPUs: measure each count with its own command line, or use -f and --class"},
	} {
		if check.holds {
			warnings = append(warnings, check.warning)
		}
	}
	return warnings
}

// Text has one digest on each line.
func (r Report) Text() string {
	var out strings.Builder
	for _, digest := range r.Digests {
		out.WriteString(digest.Digest + "\n")
	}
	return out.String()
}

var launchDigest = regexp.MustCompile(`^[0-9a-f]{96}$`)

// ReadReport reads either output of a measurement. Plain digests, with space between them, give a Report that has nothing else.
func ReadReport(text []byte) (Report, error) {
	var report Report
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		if err := json.Unmarshal(text, &report); err != nil {
			return Report{}, fmt.Errorf("is not the JSON of `ccruntime measure`: %w", err)
		}
		if report.Version != Version {
			return Report{}, fmt.Errorf("has the format %d, and this release reads %d: run this release's `ccruntime measure`", report.Version, Version)
		}
	} else {
		for word := range strings.FieldsSeq(strings.ToLower(string(text))) {
			report.Digests = append(report.Digests, Digest{Digest: word})
		}
	}
	if len(report.Digests) == 0 {
		return Report{}, errors.New("has no launch digest: fill it with `ccruntime measure`")
	}
	for _, entry := range report.Digests {
		if !launchDigest.MatchString(entry.Digest) {
			return Report{}, fmt.Errorf("has %s, which is not a launch digest of 96 hex digits: fill it with `ccruntime measure`", describeWord(entry.Digest))
		}
	}
	return report, nil
}

// describeWord quotes only a word that is too short to be a key, since the user may have named the wrong file.
func describeWord(word string) string {
	const longestQuoted = 12
	if len(word) > longestQuoted {
		return fmt.Sprintf("a word of %d characters", len(word))
	}
	return strconv.Quote(word)
}
