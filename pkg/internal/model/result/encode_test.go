package result

import (
	"bytes"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"testing"
)

//go:embed testdata/v1.json
var versionOne []byte

func TestVersionOneIsReadWhole(t *testing.T) {
	r, err := Decode(versionOne)
	if err != nil || !bytes.Equal(r.EncodeShort(MaxSize), versionOne) {
		t.Errorf("got %s, %v", r.EncodeShort(MaxSize), err)
	}
	for _, bad := range []string{"", "{}", "exec format error", string(versionOne[:100]), `{"version":2,"action":"apply"}`} {
		if _, err := Decode([]byte(bad)); err == nil {
			t.Errorf("%q was taken for a result", bad)
		}
	}
}

func TestLosingOnlyTheChangesIsNoTruncation(t *testing.T) {
	r, _ := Decode(versionOne)
	r.Changes = slices.Repeat(r.Changes, 500)
	short, err := Decode(r.EncodeShort(MaxSize))
	if err != nil || short.Truncated || short.Changes != nil || len(short.Classes[0].Annotations) != 1 {
		t.Errorf("got %+v, %v", short, err)
	}
}

func readyNames(r Result) (names []string) {
	for _, class := range r.Classes {
		if class.Ready {
			names = append(names, class.Name)
		}
	}
	return names
}

// The CRD allows 40 classes, with names of 63 characters.
func FuzzEncodeShort(f *testing.F) {
	f.Add(string(versionOne), uint8(1), uint8(2), uint64(1))
	f.Add("é\x00\"", uint8(255), uint8(40), ^uint64(0))
	f.Add("\x01", uint8(255), uint8(40), uint64(0x5555555555))
	f.Fuzz(func(t *testing.T, text string, repeat, classes uint8, ready uint64) {
		_, _ = Decode([]byte(text)) // must not panic
		long := strings.Repeat(text[:min(len(text), 100)], int(repeat))
		r, _ := Decode(versionOne)
		r.Message, r.Warnings, r.Classes = long, []string{long, long, long}, nil
		r.BootFailure = BadRuntimeConfig
		r.Workloads, r.RuntimeAnnotations, r.UnsafeSysctls = []Workload{{Name: long}}, []string{long}, &[]string{long}
		for i := range classes % 41 {
			r.Classes = append(r.Classes, Class{Name: fmt.Sprintf("kata-%058d", i), Ready: ready>>i&1 == 1, Message: long, Annotations: []string{long}})
		}
		whole, data := r.Encode(), r.EncodeShort(MaxSize)
		short, err := Decode(data)
		if err != nil || len(data) > MaxSize {
			t.Fatalf("%d bytes, %v", len(data), err)
		}
		if !slices.Equal(readyNames(short), readyNames(r)) || short.Reason != r.Reason || short.Revision != r.Revision || short.BootID != r.BootID {
			t.Errorf("the outcome is lost: %s", data)
		}
		if short.BootFailure != r.BootFailure {
			t.Errorf("the boot's failure is lost: %s", data)
		}
		if short.Workloads == nil && !short.Truncated {
			t.Error("a dropped list must be flagged")
		}
		if !bytes.Equal(whole, r.Encode()) {
			t.Error("the caller's result was changed")
		}
	})
}
