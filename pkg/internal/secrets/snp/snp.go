// Package snp predicts the launch digest of an SEV-SNP guest that QEMU boots
// from firmware and a kernel, as Kata does.
package snp

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/ovmf"
)

const pageSize = 4096

// DefaultGuestFeatures has only the bit that turns SNP on.
const DefaultGuestFeatures = 1

// Guest holds the files that a guest boots from.
type Guest struct {
	firmware firmware
	// afterFirmware is the digest once the firmware's own pages are in.
	afterFirmware  digest
	kernel, initrd [sha256.Size]byte
}

// NewGuest takes the files' contents; initrd is empty if there is none. An error is about the firmware.
func NewGuest(firmwareImage, kernel, initrd []byte) (*Guest, error) {
	f, err := readFirmware(firmwareImage)
	if err != nil {
		return nil, err
	}
	g := &Guest{firmware: f, kernel: sha256.Sum256(kernel), initrd: sha256.Sum256(initrd)}
	// The firmware ends at 4 GiB.
	address := 1<<32 - uint64(len(f.image))
	for page := range slices.Chunk(f.image, pageSize) {
		g.afterFirmware.add(pageNormal, address, page)
		address += pageSize
	}
	return g, nil
}

// LaunchDigest returns the measurement, in hex, of the guest with a command line and a number of vCPUs.
func (g *Guest) LaunchDigest(commandLine string, vcpus int, features uint64) string {
	d := g.afterFirmware
	for _, s := range g.firmware.sections {
		address := uint64(s.Address)
		switch s.Kind {
		case sectionSecrets:
			d.add(pageSecrets, address, nil)
		case sectionCPUID:
			d.add(pageCPUID, address, nil)
		case sectionKernelHashes:
			d.add(pageNormal, address, g.hashesPage(commandLine))
		default:
			for offset := uint64(0); offset < uint64(s.Size); offset += pageSize {
				d.add(pageZero, address+offset, nil)
			}
		}
	}
	d.add(pageRegisters, registersAddress, registers(firstResetAddress, features))
	for range vcpus - 1 {
		d.add(pageRegisters, registersAddress, registers(g.firmware.resetAddress, features))
	}
	return hex.EncodeToString(d[:])
}

// digest is extended with each page that the host puts into the guest.
type digest [sha512.Size384]byte

type pageType uint8

const (
	pageNormal    pageType = 1
	pageRegisters pageType = 2
	pageZero      pageType = 3
	pageSecrets   pageType = 5
	pageCPUID     pageType = 6
)

// add takes nil for a page whose content is not measured.
func (d *digest) add(kind pageType, address uint64, page []byte) {
	const infoSize = 0x70
	var content digest
	if page != nil {
		content = sha512.Sum384(page)
	}
	info := binary.LittleEndian.AppendUint16(slices.Concat(d[:], content[:]), infoSize)
	info = append(info, byte(kind), 0, 0, 0, 0, 0)
	*d = sha512.Sum384(binary.LittleEndian.AppendUint64(info, address))
}

const (
	hashEntrySize = 16 + 2 + sha256.Size
	hashTableSize = 16 + 2 + 3*hashEntrySize
)

var (
	hashTable       = ovmf.MustParseGUID("9438d606-4f22-4cc9-b479-a793d411fd21")
	commandLineHash = ovmf.MustParseGUID("97d02dd8-bd20-4c94-aa78-e7714d36ab2a")
	initrdHash      = ovmf.MustParseGUID("44baf731-3a2f-4bd7-9af1-41e29169781d")
	kernelHash      = ovmf.MustParseGUID("4de79437-abd2-427f-b835-d5b172d2045b")
)

// hashesPage is the page against which the firmware checks the kernel that it is about to boot.
func (g *Guest) hashesPage(commandLine string) []byte {
	entry := func(id ovmf.GUID, sum [sha256.Size]byte) []byte {
		return append(binary.LittleEndian.AppendUint16(id[:], hashEntrySize), sum[:]...)
	}
	page := make([]byte, pageSize)
	copy(page[g.firmware.hashTableAddress%pageSize:], slices.Concat(
		binary.LittleEndian.AppendUint16(hashTable[:], hashTableSize),
		entry(commandLineHash, sha256.Sum256([]byte(commandLine+"\x00"))), entry(initrdHash, g.initrd), entry(kernelHash, g.kernel)))
	return page
}
