package measure_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/measure"
)

// People keep this output of `ccruntime measure`, and give it to `ccruntime trustee`.
// Commit 3dd39c2 wrote the file, and it is never rewritten.
func TestAReleasedMeasurementIsReadWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/3dd39c2/measure.json")
	if err != nil {
		t.Fatal(err)
	}
	want := measure.Report{
		Version: 1, Class: "kata-qemu-snp", Payload: "example.com/payload:3.23.0", CommandLine: "console=hvc0", GuestFeatures: 1,
		Digests: []measure.Digest{{VCPUs: 1, Digest: strings.Repeat("1a", 48)}, {VCPUs: 2, Digest: strings.Repeat("2b", 48)}},
	}
	got, err := measure.ReadReport(stored)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("got the error %v, and (-want +got):\n%s", err, diff)
	}
}
