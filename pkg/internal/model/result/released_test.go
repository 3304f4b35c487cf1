package result_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// released returns a file that commit 3dd39c2 wrote. Those files are never rewritten.
func released(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/3dd39c2/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAReleasedResultIsReadWhole(t *testing.T) {
	stored := released(t, "result.json")
	read, err := result.Decode([]byte(stored))
	if diff := cmp.Diff(stored, string(read.Encode())); diff != "" {
		t.Errorf("got the error %v, and (-stored +read):\n%s", err, diff)
	}
}

func TestAReleasedReportIsReadWithItsProofs(t *testing.T) {
	stored := released(t, "report.json")
	report, _ := result.DecodeReport(stored)
	migrated := strings.NewReplacer(`"pending"`, `"exempt"`, `"inherited"`, `"exempt"`).Replace(stored)
	if diff := cmp.Diff(migrated, report.Encode()); diff != "" {
		t.Fatalf("(-stored +read):\n%s", diff)
	}
	want := map[string]bool{
		"kata-qemu-snp": true, "kata-clh": true, "kata-qemu": true, "kata-remote": true,
		"kata-large": false, "kata-fc": true, "kata-qemu-tdx": false,
	}
	got := map[string]bool{}
	for _, class := range report.Classes {
		got[class.Name] = report.Proofs.Of(class.Name).Verdict.EarnsLabel()
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the classes that earn their label (-want +got):\n%s", diff)
	}
}

func TestAReleasedGuestReportIsReadWhole(t *testing.T) {
	stored := released(t, "guest.json")
	if diff := cmp.Diff(stored, string(result.DecodeGuestReport(stored).Encode())); diff != "" {
		t.Errorf("(-stored +read):\n%s", diff)
	}
}
