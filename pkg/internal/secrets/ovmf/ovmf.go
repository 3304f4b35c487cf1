// Package ovmf reads the table at the end of an OVMF image, which says how a host is to start a confidential guest.
package ovmf

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
)

// GUID is in EFI's byte order.
type GUID [16]byte

// MustParseGUID reads a constant.
func MustParseGUID(text string) (id GUID) {
	if _, err := hex.Decode(id[:], []byte(strings.ReplaceAll(text, "-", ""))); err != nil {
		panic(err)
	}
	slices.Reverse(id[0:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	return id
}

var tableFooter = MustParseGUID("96b582de-1fb2-45f7-baea-a366c55a082d")

// Table returns the first number of each entry. An entry is its data, its length and its GUID, so the table is read from the end.
func Table(image []byte) map[GUID]uint32 {
	const trailer, resetVector = 2 + len(GUID{}), 32
	// last splits the entry at the end of some bytes from those before it.
	last := func(from []byte) (id GUID, data, rest []byte) {
		if len(from) < trailer {
			return id, nil, nil
		}
		length := int(binary.LittleEndian.Uint16(from[len(from)-trailer:]))
		if length < trailer || length > len(from) {
			return id, nil, nil
		}
		return GUID(from[len(from)-len(id):]), from[len(from)-length : len(from)-trailer], from[:len(from)-length]
	}
	footer, table, _ := last(image[:max(0, len(image)-resetVector)])
	entries := map[GUID]uint32{}
	for footer == tableFooter && len(table) > 0 {
		id, data, rest := last(table)
		table = rest
		if len(data) >= 4 {
			entries[id] = binary.LittleEndian.Uint32(data)
		}
	}
	return entries
}

// Sections reads a list that has a signature, its size, the version 1 and a count before it. The table says how far from the end it is.
func Sections[Section any](image []byte, offsetFromEnd uint32, signature string) (sections []Section, isValid bool) {
	var header struct {
		Signature            [4]byte
		Size, Version, Count uint32
	}
	metadata := image[max(0, int64(len(image))-int64(offsetFromEnd)):]
	read, err := binary.Decode(metadata, binary.LittleEndian, &header)
	isKnownFormat := string(header.Signature[:]) == signature && header.Version == 1
	if err != nil || !isKnownFormat || int64(header.Count) > int64(len(metadata)) {
		return nil, false
	}
	sections = make([]Section, header.Count)
	_, err = binary.Decode(metadata[read:], binary.LittleEndian, sections)
	return sections, err == nil
}
