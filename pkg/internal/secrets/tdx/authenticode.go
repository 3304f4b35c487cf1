package tdx

import (
	"bytes"
	"cmp"
	"crypto/sha512"
	"debug/pe"
	"encoding/binary"
	"errors"
	"slices"
)

var errNotEFI = errors.New("it is not a kernel that EFI can start, or is damaged: give the class's vmlinuz, not a vmlinux")

// authenticode is the digest that the firmware takes of a program. It leaves out the parts that signing would change.
func authenticode(program []byte) (digest, error) {
	file, err := pe.NewFile(bytes.NewReader(program))
	if err != nil {
		return digest{}, errNotEFI
	}
	header, is64Bit := file.OptionalHeader.(*pe.OptionalHeader64)
	if !is64Bit || !bytes.HasPrefix(program, []byte("MZ")) {
		return digest{}, errNotEFI
	}
	hash := sha512.New384()
	for _, part := range measuredParts(program, header, file.Sections) {
		if part.start > part.end || part.end > int64(len(program)) {
			return digest{}, errNotEFI
		}
		hash.Write(program[part.start:part.end])
	}
	return digest(hash.Sum(nil)), nil
}

type span struct{ start, end int64 }

func measuredParts(program []byte, header *pe.OptionalHeader64, sections []*pe.Section) []span {
	const signaturePointer, fileHeaderSize = 0x3c, 24
	headerStart := int64(binary.LittleEndian.Uint32(program[signaturePointer:])) + fileHeaderSize
	checksum, certificateEntry := span{headerStart + 64, headerStart + 68}, span{headerStart + 144, headerStart + 152}
	covered := int64(header.SizeOfHeaders)

	parts := []span{{0, checksum.start}, {checksum.end, certificateEntry.start}, {certificateEntry.end, covered}}
	if header.NumberOfRvaAndSizes <= pe.IMAGE_DIRECTORY_ENTRY_SECURITY {
		parts = []span{{0, checksum.start}, {checksum.end, covered}}
	}
	for _, s := range slices.SortedFunc(slices.Values(sections), func(a, b *pe.Section) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if s.Size > 0 {
			parts = append(parts, span{int64(s.Offset), int64(s.Offset) + int64(s.Size)})
			covered += int64(s.Size)
		}
	}
	if end := int64(len(program)) - int64(header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_SECURITY].Size); end > covered {
		parts = append(parts, span{covered, end})
	}
	return parts
}
