package result

import (
	"encoding/json"
	"fmt"
	"strings"
)

// GuestVersion is the format of a GuestReport.
const GuestVersion = 1

// The exit codes of `ccruntime-node probe`, beside 0 for a resource that came. A guest's
// policy may blank the logs and the termination message, but never the exit code.
const (
	ExitNoResource = 3
	ExitNoGuestAPI = 4
	// ExitOtherCommandLine is a success in a guest whose kernel command line was not the expected one. A guest that
	// shares no files passes its report on only through the log, which the kubelet reads only after a failure.
	ExitOtherCommandLine = 5
)

// GuestReport is what a canary saw inside its guest. It never holds the resource.
type GuestReport struct {
	Version int `json:"version"`
	// CommandLine is the kernel's, as the shim gave it.
	CommandLine string `json:"commandLine,omitempty"`
	// Error says why the resource did not come.
	Error string `json:"error,omitempty"`
}

// UnknownCommandLine stands for the fingerprint of a line that cannot be computed. No line matches it.
const UnknownCommandLine = "unknown"

// HiddenLogin stands in a reported command line where a proxy's address had a login.
const HiddenLogin = "REDACTED@"

// Encode returns the report as one line.
func (g GuestReport) Encode() []byte {
	data, err := json.Marshal(g)
	if err != nil {
		panic(fmt.Sprintf("a guest's report holds only strings and a number: %v", err))
	}
	return append(data, '\n')
}

// DecodeGuestReport finds the report in a termination message, which may be the end of a log. It is zero if there is none.
func DecodeGuestReport(message string) GuestReport {
	for line := range strings.Lines(message) {
		var report GuestReport
		if json.Unmarshal([]byte(line), &report) == nil && report.Version == GuestVersion {
			return report
		}
	}
	return GuestReport{}
}
