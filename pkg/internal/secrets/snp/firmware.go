package snp

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// guid is in EFI's byte order.
type guid [16]byte

func parseGUID(text string) (id guid) {
	if _, err := hex.Decode(id[:], []byte(strings.ReplaceAll(text, "-", ""))); err != nil {
		panic(err)
	}
	slices.Reverse(id[0:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	return id
}

// The entries of the table at the end of OVMF.
var (
	tableFooter    = parseGUID("96b582de-1fb2-45f7-baea-a366c55a082d")
	metadataEntry  = parseGUID("dc886566-984a-4798-a75e-5585a7bf67cc")
	resetEntry     = parseGUID("00f771de-1a7e-4fcb-890e-68c77e2fb44e")
	hashTableEntry = parseGUID("7255371f-3a3b-4b04-927b-1da6efa8d454")
)

// section is memory that the firmware asks to have set up before the guest starts.
type section struct{ Address, Size, Kind uint32 }

// The kinds of section.
const (
	sectionMemory       = 1
	sectionSecrets      = 2
	sectionCPUID        = 3
	sectionCallingArea  = 4
	sectionKernelHashes = 0x10
)

// maxSectionBytes bounds the work on a damaged file. Real firmware asks for a few MiB.
const maxSectionBytes = 256 << 20

// firmware is an OVMF image, and what its table says.
type firmware struct {
	image    []byte
	sections []section
	// resetAddress is where every vCPU but the first starts, and hashTableAddress where the kernel's hashes go.
	resetAddress, hashTableAddress uint32
}

var errNotSEV = errors.New("it is not OVMF with SEV-SNP support, or is damaged: give the class's firmware, such as share/ovmf/AMDSEV.fd")

func readFirmware(image []byte) (firmware, error) {
	entries := readTable(image)
	if len(image)%pageSize != 0 || entries[metadataEntry] == 0 || entries[resetEntry] == 0 {
		return firmware{}, errNotSEV
	}
	f := firmware{image: image, resetAddress: entries[resetEntry], hashTableAddress: entries[hashTableEntry]}
	var err error
	f.sections, err = readSections(image, int(entries[metadataEntry]))
	if err != nil {
		return firmware{}, err
	}
	hasRoom := f.hashTableAddress != 0 && f.hashTableAddress%pageSize+hashTableSize <= pageSize
	if !hasRoom || !slices.ContainsFunc(f.sections, func(s section) bool { return s.Kind == sectionKernelHashes && s.Size == pageSize }) {
		return firmware{}, errors.New("it has no place for the kernel's hashes, so a launch digest would not cover the kernel: " +
			"give a build of AmdSevX64, such as share/ovmf/AMDSEV.fd")
	}
	return f, nil
}

// readTable returns the first number of each entry. An entry is its data, its length and its GUID, so the table is read from the end.
func readTable(image []byte) map[guid]uint32 {
	const trailer, resetVector = 2 + len(guid{}), 32
	// last splits the entry at the end of some bytes from those before it.
	last := func(from []byte) (id guid, data, rest []byte) {
		if len(from) < trailer {
			return id, nil, nil
		}
		length := int(binary.LittleEndian.Uint16(from[len(from)-trailer:]))
		if length < trailer || length > len(from) {
			return id, nil, nil
		}
		return guid(from[len(from)-len(id):]), from[len(from)-length : len(from)-trailer], from[:len(from)-length]
	}
	footer, table, _ := last(image[:max(0, len(image)-resetVector)])
	entries := map[guid]uint32{}
	for footer == tableFooter && len(table) > 0 {
		id, data, rest := last(table)
		table = rest
		if len(data) >= 4 {
			entries[id] = binary.LittleEndian.Uint32(data)
		}
	}
	return entries
}

func readSections(image []byte, offsetFromEnd int) ([]section, error) {
	var header struct {
		Signature            [4]byte
		Size, Version, Count uint32
	}
	metadata := image[max(0, len(image)-offsetFromEnd):]
	read, err := binary.Decode(metadata, binary.LittleEndian, &header)
	isKnownFormat := string(header.Signature[:]) == "ASEV" && header.Version == 1
	if err != nil || !isKnownFormat || int64(header.Count) > int64(len(metadata)) {
		return nil, errNotSEV
	}
	sections := make([]section, header.Count)
	if _, err := binary.Decode(metadata[read:], binary.LittleEndian, sections); err != nil {
		return nil, errNotSEV
	}
	var total int64
	for _, s := range sections {
		total += int64(s.Size)
		if s.Size%pageSize != 0 || total > maxSectionBytes {
			return nil, errNotSEV
		}
		if !slices.Contains([]uint32{sectionMemory, sectionSecrets, sectionCPUID, sectionCallingArea, sectionKernelHashes}, s.Kind) {
			return nil, fmt.Errorf("it has a section of the kind %#x, which this release cannot measure: use a newer ccruntime", s.Kind)
		}
	}
	return sections, nil
}
