package snp

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

// These digests are what sev-snp-measure 0.0.13 gives for the same files, with --vcpu-type EPYC-v4.
func TestDigestsAgreeWithAnotherTool(t *testing.T) {
	for want, tt := range map[string]struct {
		initrd   string
		vcpus    int
		features uint64
	}{
		"7775834114336f17e98a3c2180d549161ac752677fb2685e3b116e7c6eec82067c0376a19733655ec5ab8d72558da17e": {"", 1, 1},
		"f35b00911103c87ea4a76a23e587785c26a6fb76b69014a59647567279f3570433c7f24120e51f6d42593bc09aff2f6e": {"", 2, 1},
		"9ec84d06d92ae65bd2c6aa0e7ec5d71b2d4794d9331f1028d984050305ea17d92dd3fd087755cd7ad3ea5df0c657e3a9": {"an initrd", 3, 1},
		"38f9b33d83096297d1a1f40f2c206374a331d4d55061b585001b44ce369676dfb4064c661817f9753abd9786144778b9": {"", 1, 0x21},
	} {
		guest, err := NewGuest(payload.SEVFirmware(), []byte("a kernel"), []byte(tt.initrd))
		if err != nil {
			t.Fatal(err)
		}
		if got := guest.LaunchDigest("quiet", tt.vcpus, tt.features); got != want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}

func TestFirmwareThatCannotMeasureAKernelIsRefused(t *testing.T) {
	withSection := func(kind byte) []byte {
		return bytes.Replace(payload.SEVFirmware(), []byte{0, 0x10, 0, 0, sectionKernelHashes}, []byte{0, 0x10, 0, 0, kind}, 1)
	}
	for _, tt := range []struct {
		image []byte
		want  string
	}{
		{nil, "not OVMF"}, {make([]byte, pageSize), "not OVMF"}, {payload.SEVFirmware()[1:], "not OVMF"},
		{withSection(sectionMemory), "would not cover the kernel"}, {withSection(0x77), "kind 0x77"},
	} {
		if _, err := NewGuest(tt.image, nil, nil); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
	}
}

func FuzzDamagedFirmwareIsRefusedOrMeasured(f *testing.F) {
	f.Add(payload.SEVFirmware()[pageSize:])
	f.Fuzz(func(t *testing.T, image []byte) {
		if guest, err := NewGuest(image, nil, nil); err == nil && len(guest.LaunchDigest("", 2, 1)) != 96 {
			t.Error("the digest has the wrong size")
		}
	})
}

// The inputs and the digest are from a Milan processor's report, in the fixtures of Dstack-TEE/dstack (Apache-2.0).
func TestTheDigestOfALiveGuest(t *testing.T) {
	decode := func(text string) []byte { data, _ := hex.DecodeString(text); return data }
	guest := Guest{
		firmware: firmware{resetAddress: 0x80B004, hashTableAddress: 0x810C00, sections: []section{
			{0x800000, 0x9000, 1}, {0x80A000, 0x3000, 1}, {0x80D000, 0x1000, 2}, {0x80E000, 0x1000, 3},
			{0x80F000, 0x1000, 4}, {0x811000, 0xF000, 1}, {0x810000, 0x1000, 0x10},
		}},
		afterFirmware: digest(decode("ffb57e393469a497c0e3b07bd1c97d8611e555f464d14491837665893ac642b263a71f9507ff100a847897fe0c3f8c6f")),
		kernel:        [32]byte(decode("dd9ea274ce9a07090b22e8284b0c841b65c021c2d15ca57d0f16731089dd226c")),
		initrd:        [32]byte(decode("5f844c4a2ca5a3d0711b3db38293b21ba929bb8e0b3c5bc1a779a57f69221c19")),
	}
	const line = "console=ttyS0 init=/init panic=1 net.ifnames=0 biosdevname=0 mce=off oops=panic pci=noearly pci=nommconf " +
		"random.trust_cpu=y random.trust_bootloader=n tsc=reliable no-kvmclock " +
		"dstack.rootfs_hash=ca5adaef0ac3a36108035925763b48a5818f634e700fbaab561d419fd30d7121 dstack.rootfs_size=490713088"
	if got := guest.LaunchDigest(line, 2, 1); got != "7f51e17f72a04d5422cb2c00998166536019a217376f3aa45a630e59c805a599847ff250dbffcd07e1ba639771d6f05d" {
		t.Errorf("got %s", got)
	}
}
