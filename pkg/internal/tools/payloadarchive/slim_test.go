package payloadarchive

import (
	"bytes"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/test/standin/payload"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheGuestsOfOtherClassesAreNeverStored(t *testing.T) {
	const guestSize = 1 << 20
	spec := nodespec.Spec{Classes: []nodespec.Class{{Name: "kata-qemu-tdx"}}}
	for _, layout := range payload.Layouts {
		entries, err := payload.New(payload.Options{Layout: layout, Arch: "amd64", GuestPadding: guestSize}).Entries()
		check(t, err)
		for _, order := range []string{"forwards", "backwards"} {
			var image bytes.Buffer
			check(t, payload.WriteTar(&image, entries))
			slices.Reverse(entries)
			dir := t.TempDir()
			var peak int64
			stream := func(read func(io.Reader) error) error {
				err := read(bytes.NewReader(image.Bytes()))
				peak = max(peak, sizeOf(t, dir))
				return err
			}
			slim, err := Read(stream, dir, spec, "amd64")
			check(t, err)
			if peak/guestSize != 1 || image.Len() < 3*guestSize {
				t.Errorf("%s, %s: stored %d of %d bytes, want one guest's", layout, order, peak, image.Len())
			}
			for _, layer := range slim.Layers {
				check(t, layer.MoveTo(io.Discard))
			}
			if left := sizeOf(t, dir); left > 0 {
				t.Errorf("%s, %s: %d bytes are left beside the layers", layout, order, left)
			}
		}
	}
}

func sizeOf(t *testing.T, dir string) (size int64) {
	t.Helper()
	files, err := os.ReadDir(dir)
	check(t, err)
	for _, file := range files {
		info, err := file.Info()
		check(t, err)
		size += info.Size()
	}
	return size
}
