package tdx

import (
	"encoding/hex"
	"errors"
	"testing"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// The kernel's digest and the register are from a processor's quote, in the fixtures of Dstack-TEE/dstack (Apache-2.0).
func TestRTMR1OfALiveGuest(t *testing.T) {
	kernel, _ := hex.DecodeString("ac7e632dcf5cd2a1fe5c1f41f4d9b8219570e64ed3c61038fdbf25404e6f542ffd57f276bc5076307efaf882e6d64177")
	if got := afterKernel(digest(kernel)); got != "2023546e7f3b9d1228e274f70c44d481162540f8452544520a796a52f06879709b81a824a26792a7822327504b0d2aee" {
		t.Errorf("got %s", got)
	}
}

// The digest is the one that osslsigncode 2.9 signs for the same file.
func TestTheKernelsDigestAgreesWithAnotherTool(t *testing.T) {
	got, err := authenticode(payload.EFIProgram("a kernel"))
	if hex.EncodeToString(got[:]) != "ebdd936aba6639fe33b5073fbb3a3d8abfdb8b8858bd5f85e7f619104141d92afd65790d0f487721aba7c546da70e6e2" {
		t.Errorf("got %x, %v", got, err)
	}
}

func TestFilesOfAnotherKindAreRefused(t *testing.T) {
	for _, firmware := range [][]byte{nil, payload.SEVFirmware(), payload.TDXFirmware()[4096:]} {
		if _, err := MRTD(firmware); !errors.Is(err, errNotTDX) {
			t.Errorf("firmware of %d bytes: got %v", len(firmware), err)
		}
	}
	for _, kernel := range [][]byte{nil, []byte("\x7fELF"), payload.EFIProgram("cut short")[:600]} {
		if _, err := RTMR1(kernel); !errors.Is(err, errNotEFI) {
			t.Errorf("a kernel of %d bytes: got %v", len(kernel), err)
		}
	}
}

func FuzzDamagedFilesAreRefusedOrMeasured(f *testing.F) {
	f.Add(payload.TDXFirmware())
	f.Add(payload.EFIProgram("a kernel"))
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, measure := range []func([]byte) (string, error){MRTD, RTMR1} {
			if value, err := measure(file); err == nil && len(value) != 96 {
				t.Errorf("got %q", value)
			}
		}
	})
}
