package payload

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"encoding/hex"
	"slices"
)

const firmwareSize, metadataFromEnd = 8192, 1024

func words(values ...uint32) (out []byte) {
	for _, value := range values {
		out = binary.LittleEndian.AppendUint32(out, value)
	}
	return out
}

// tableEntry is its data, its whole length, and a GUID in EFI's byte order.
func tableEntry(guid string, data []byte) []byte {
	id, _ := hex.DecodeString(guid)
	return append(binary.LittleEndian.AppendUint16(data, uint16(len(data)+2+len(id))), id...)
}

// firmware is two pages that end as OVMF does, with the table that says how to launch a confidential guest.
func firmware(title, signature string, entries []byte, sections ...[]byte) []byte {
	const resetVector = 32
	table, list := tableEntry("de82b596b21ff745baeaa366c55a082d", entries), slices.Concat(sections...)
	image := make([]byte, firmwareSize)
	copy(image, title)
	copy(image[firmwareSize-metadataFromEnd:], slices.Concat([]byte(signature), words(uint32(16+len(list)), 1, uint32(len(sections))), list))
	copy(image[firmwareSize-resetVector-len(table):], table)
	return image
}

// SEVFirmware is like OVMF's AmdSevX64 build.
func SEVFirmware() []byte {
	entries := slices.Concat(
		tableEntry("666588dc4a989847a75e5585a7bf67cc", words(metadataFromEnd)),
		tableEntry("1f3755723b3a044b927b1da6efa8d454", words(0x810c00, 0x400)),
		tableEntry("de71f7007e1acb4f890e68c77e2fb44e", words(0x80b004)))
	// Each section is an address, a size and a kind: memory, secrets, CPUID, the calling area and the kernel's hashes.
	return firmware("a miniature AMDSEV.fd", "ASEV", entries,
		words(0x800000, 0x3000, 1), words(0x80d000, 0x1000, 2), words(0x80e000, 0x1000, 3), words(0x80f000, 0x1000, 4), words(0x810000, 0x1000, 0x10))
}

// TDXFirmware is like OVMF's IntelTdxX64 build.
func TDXFirmware() []byte {
	// Each section is its place in the file, an address and a size of two words each, a type and attributes: the code, and memory.
	return firmware("a miniature OVMF.inteltdx.fd", "TDVF", tableEntry("35657ae44a989847865e4685a7bf8ec2", words(metadataFromEnd)),
		words(0, firmwareSize, 0xffffe000, 0, firmwareSize, 0, 0, 1), words(0, 0, 0x800000, 0, 0x2000, 0, 3, 0))
}

// EFIProgram has the headers of a kernel that EFI can start, one section with some text, and some bytes after that.
func EFIProgram(text string) []byte {
	const headerStart, sectorSize = 0x40, 512
	var out bytes.Buffer
	out.Write(slices.Concat([]byte("MZ"), make([]byte, 0x3a), words(headerStart), []byte("PE\x00\x00")))
	header := pe.OptionalHeader64{Magic: 0x20b, FileAlignment: sectorSize, SizeOfHeaders: sectorSize, CheckSum: 0x1234, NumberOfRvaAndSizes: 16}
	for _, part := range []any{
		pe.FileHeader{Machine: pe.IMAGE_FILE_MACHINE_AMD64, NumberOfSections: 1, SizeOfOptionalHeader: uint16(binary.Size(header))},
		header, pe.SectionHeader32{SizeOfRawData: sectorSize, PointerToRawData: sectorSize},
	} {
		_ = binary.Write(&out, binary.LittleEndian, part) // A buffer takes any struct of numbers.
	}
	program := make([]byte, 2*sectorSize)
	copy(program, out.Bytes())
	copy(program[sectorSize:], text)
	return append(program, "an ending, of 24 bytes.\n"...)
}
