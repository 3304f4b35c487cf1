package nodespec

import (
	"os"
	"testing"
)

// Commit 3dd39c2 wrote these specs, and they are never rewritten. Other bytes would be a new revision, which reboots nodes.
func TestReleasedSpecsKeepTheirBytesAndRevisions(t *testing.T) {
	for name, revision := range map[string]string{"v2.json": "7f10a3377d1d58a5", "v3.json": "26785857ac5d5b7b"} {
		t.Run(name, func(t *testing.T) {
			stored, err := os.ReadFile("testdata/3dd39c2/" + name)
			if err != nil {
				t.Fatal(err)
			}
			spec, err := Decode(stored)
			if err != nil {
				t.Fatal(err)
			}
			if string(spec.Encode()) != string(stored) || spec.Revision() != revision {
				t.Errorf("it reads back as revision %s:\n%s", spec.Revision(), spec.Encode())
			}
		})
	}
}
