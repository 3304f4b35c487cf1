package payload

import (
	"io"
	"os"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/katadeploy"
	standin "github.com/ccruntime/ccruntime/test/standin/payload"
)

func opened(t *testing.T, options standin.Options, change func(dir string) error) *Payload {
	t.Helper()
	dir := t.TempDir()
	if err := standin.Write(dir, options); err != nil {
		t.Fatal(err)
	}
	if err := change(dir); err != nil {
		t.Fatal(err)
	}
	p, err := Open(nil, dir, Overrides{}, func(*File, io.Reader) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestThePayloadNamesItsRelease(t *testing.T) {
	for text, want := range map[string]string{"4.3.1\n": "4.3", "9.0.0": "9.0", "4.4.0-12-gabcdef\n": "0.0", "": "0.0"} {
		p := opened(t, standin.Options{Layout: standin.Tarballs}, func(dir string) error {
			return os.WriteFile(dir+katadeploy.ReleasePath, []byte(text), 0o644)
		})
		encoded, _ := p.EncodeOrigin()
		origin, _ := DecodeOrigin(encoded)
		if got, kept := p.Release(), OpenKept(origin, nil).Release(); got.String() != want || kept != got {
			t.Errorf("%q: got %s, and %s once the payload is gone", text, got, kept)
		}
	}
}

func TestAnEmptyGuestImageIsLacking(t *testing.T) {
	const image = kata.GuestDir + "/kata-containers-se.img"
	for _, layout := range standin.Layouts {
		for _, isEmpty := range []bool{false, true} {
			options := standin.Options{Layout: layout, Arch: "s390x", Shims: []string{"qemu-se"}, EmptySEImage: isEmpty}
			p := opened(t, options, func(string) error { return nil })
			p.Architecture = "s390x"
			if err := p.Load(t.Context(), []kata.Shim{kata.Lookup("qemu-se")}); err != nil {
				t.Fatal(err)
			}
			if absent, err := p.Require(t.Context(), []string{image}); err != nil || (len(absent) > 0) != isEmpty {
				t.Errorf("%s, empty %t: it lacks %q: %v", layout, isEmpty, absent, err)
			}
		}
	}
}
