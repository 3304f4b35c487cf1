package snp

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/ovmf"
)

// The entries of the table at the end of OVMF.
var (
	metadataEntry  = ovmf.MustParseGUID("dc886566-984a-4798-a75e-5585a7bf67cc")
	resetEntry     = ovmf.MustParseGUID("00f771de-1a7e-4fcb-890e-68c77e2fb44e")
	hashTableEntry = ovmf.MustParseGUID("7255371f-3a3b-4b04-927b-1da6efa8d454")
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
	entries := ovmf.Table(image)
	if len(image)%pageSize != 0 || entries[metadataEntry] == 0 || entries[resetEntry] == 0 {
		return firmware{}, errNotSEV
	}
	f := firmware{image: image, resetAddress: entries[resetEntry], hashTableAddress: entries[hashTableEntry]}
	var err error
	f.sections, err = readSections(image, entries[metadataEntry])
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

func readSections(image []byte, offsetFromEnd uint32) ([]section, error) {
	sections, isValid := ovmf.Sections[section](image, offsetFromEnd, "ASEV")
	if !isValid {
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
