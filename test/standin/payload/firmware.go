package payload

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
)

// SEVFirmware is two pages that end as OVMF's AmdSevX64 build does, with the table that says how to launch an SEV-SNP guest.
func SEVFirmware() []byte {
	const size, metadataFromEnd, resetVector = 8192, 1024, 32
	words := func(values ...uint32) (out []byte) {
		for _, value := range values {
			out = binary.LittleEndian.AppendUint32(out, value)
		}
		return out
	}
	// An entry is its data, its whole length, and a GUID in EFI's byte order.
	entry := func(guid string, data []byte) []byte {
		id, _ := hex.DecodeString(guid)
		return append(binary.LittleEndian.AppendUint16(data, uint16(len(data)+2+len(id))), id...)
	}
	table := entry("de82b596b21ff745baeaa366c55a082d", slices.Concat(
		entry("666588dc4a989847a75e5585a7bf67cc", words(metadataFromEnd)),
		entry("1f3755723b3a044b927b1da6efa8d454", words(0x810c00, 0x400)),
		entry("de71f7007e1acb4f890e68c77e2fb44e", words(0x80b004))))
	// Each section is an address, a size and a kind: memory, secrets, CPUID, the calling area and the kernel's hashes.
	sections := words(0x800000, 0x3000, 1, 0x80d000, 0x1000, 2, 0x80e000, 0x1000, 3, 0x80f000, 0x1000, 4, 0x810000, 0x1000, 0x10)

	image := make([]byte, size)
	copy(image, "a miniature AMDSEV.fd")
	copy(image[size-metadataFromEnd:], slices.Concat([]byte("ASEV"), words(uint32(16+len(sections)), 1, uint32(len(sections)/12)), sections))
	copy(image[size-resetVector-len(table):], table)
	return image
}
