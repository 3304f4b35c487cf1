package measure

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Version is the format of a Report.
const Version = 1

// Report holds a guest's values, and what they were made from.
type Report struct {
	Version int `json:"version"`
	// Class and Payload are empty for a guest that was given as files.
	Class   string `json:"class,omitempty"`
	Payload string `json:"payload,omitempty"`
	// CommandLine is that of the smallest number of vCPUs.
	CommandLine string `json:"cmdline"`
	// GuestFeatures and Digests are for SEV-SNP.
	GuestFeatures uint64   `json:"guestFeatures,omitempty"`
	Digests       []Digest `json:"digests,omitempty"`
	// The registers are for TDX. OtherRTMR2 is for the other numbers of vCPUs, where the command line has that number.
	MRTD       string   `json:"mr_td,omitempty"`
	RTMR1      string   `json:"rtmr_1,omitempty"`
	RTMR2      string   `json:"rtmr_2,omitempty"`
	OtherRTMR2 []Digest `json:"other_rtmr_2,omitempty"`
}

// Digest is a value, in hex, for one number of vCPUs.
type Digest struct {
	VCPUs  int    `json:"vcpus"`
	Digest string `json:"digest"`
}

// AllRTMR2 is empty for SEV-SNP.
func (r Report) AllRTMR2() (values []string) {
	if r.RTMR2 != "" {
		values = append(values, r.RTMR2)
	}
	for _, other := range r.OtherRTMR2 {
		values = append(values, other.Digest)
	}
	return values
}

// Text has one launch digest, or one set of registers, on each line.
func (r Report) Text() string {
	var out strings.Builder
	for _, digest := range r.Digests {
		out.WriteString(digest.Digest + "\n")
	}
	for _, rtmr2 := range r.AllRTMR2() {
		fmt.Fprintf(&out, "mr_td=%s,rtmr_1=%s,rtmr_2=%s\n", r.MRTD, r.RTMR1, rtmr2)
	}
	return out.String()
}

var launchDigest = regexp.MustCompile(`^[0-9a-f]{96}$`)

// ReadReport reads either output for an SEV-SNP guest. Plain digests, with space between them, give a Report that has nothing else.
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
