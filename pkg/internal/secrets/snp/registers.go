package snp

import "encoding/binary"

const (
	registersAddress  = 0xFFFFFFFFF000
	firstResetAddress = 0xFFFFFFF0
	// epycV4 is the CPUID signature of the model that Kata gives every SNP guest, whatever the host.
	epycV4 = 0x800F12
)

// registers is the page that holds a vCPU's state at reset (AMD's VMSA), as KVM fills it in.
func registers(resetAddress uint32, features uint64) []byte {
	page := make([]byte, pageSize)
	const segmentSize, codeSegment = 16, 1
	// These are ES, CS, SS, DS, FS, GS, GDTR, LDTR, IDTR and TR.
	for i, attributes := range []uint16{0x93, 0x9B, 0x93, 0x93, 0x93, 0x93, 0, 0x82, 0, 0x8B} {
		segment := page[i*segmentSize:]
		binary.LittleEndian.PutUint16(segment[2:], attributes)
		binary.LittleEndian.PutUint32(segment[4:], 0xFFFF)
		if i == codeSegment {
			binary.LittleEndian.PutUint16(segment, 0xF000)
			binary.LittleEndian.PutUint64(segment[8:], uint64(resetAddress&0xFFFF0000))
		}
	}
	for offset, value := range map[int]uint64{
		0x0D0: 0x1000,                        // EFER
		0x148: 0x40,                          // CR4
		0x158: 0x10,                          // CR0
		0x160: 0x400,                         // DR7
		0x168: 0xFFFF0FF0,                    // DR6
		0x170: 0x2,                           // RFLAGS
		0x178: uint64(resetAddress & 0xFFFF), // RIP
		0x268: 0x7040600070406,               // PAT
		0x310: epycV4,                        // RDX
		0x3B0: features,                      // SEV_FEATURES
		0x3E8: 0x1,                           // XCR0
		0x408: 0x1F80,                        // MXCSR
		0x410: 0x37F,                         // the x87 control word
	} {
		binary.LittleEndian.PutUint64(page[offset:], value)
	}
	return page
}
