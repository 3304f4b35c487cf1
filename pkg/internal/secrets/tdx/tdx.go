// Package tdx predicts the registers of a TDX guest that QEMU 10.1 or later boots from firmware and a kernel, as Kata does from 3.27.
// RTMR0 is left out, because it depends on the host and on the size of the pod.
package tdx

import (
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"unicode/utf16"

	"github.com/ccruntime/ccruntime/pkg/internal/secrets/ovmf"
)

const (
	pageSize = 4096
	// chunkSize is how much of a page the processor measures at once.
	chunkSize = 256
	// maxSectionBytes bounds the work on a damaged file. Real firmware asks for a few MiB.
	maxSectionBytes = 256 << 20
)

var metadataEntry = ovmf.MustParseGUID("e47a6535-984a-4798-865e-4685a7bf8ec2")

// section is memory that the firmware asks to have set up before the guest starts.
type section struct {
	FileOffset, FileSize uint32
	Address, Size        uint64
	Type, Attributes     uint32
}

// The attributes of a section.
const (
	contentIsMeasured = 1
	isAddedLater      = 2
)

var errNotTDX = errors.New("it is not OVMF with TDX support, or is damaged: give the class's firmware, such as share/ovmf/OVMF.inteltdx.fd")

// MRTD returns, in hex, the register that covers the firmware.
func MRTD(firmware []byte) (string, error) {
	sections, isValid := ovmf.Sections[section](firmware, ovmf.Table(firmware)[metadataEntry], "TDVF")
	if !isValid || !fit(sections, len(firmware)) {
		return "", errNotTDX
	}
	hash := sha512.New384()
	record := func(operation string, address uint64) {
		var buffer [128]byte
		copy(buffer[:], operation)
		binary.LittleEndian.PutUint64(buffer[16:], address)
		hash.Write(buffer[:])
	}
	for _, s := range sections {
		if s.Attributes&isAddedLater != 0 {
			continue
		}
		content := make([]byte, s.Size)
		copy(content, firmware[s.FileOffset:][:s.FileSize])
		for offset := uint64(0); offset < s.Size; offset += chunkSize {
			if offset%pageSize == 0 {
				record("MEM.PAGE.ADD", s.Address+offset)
			}
			if s.Attributes&contentIsMeasured != 0 {
				record("MR.EXTEND", s.Address+offset)
				hash.Write(content[offset:][:chunkSize])
			}
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// fit reports whether the sections are whole pages, with their content inside the file.
func fit(sections []section, fileSize int) bool {
	var total uint64
	for _, s := range sections {
		if s.Attributes&isAddedLater != 0 {
			continue
		}
		total += min(s.Size, maxSectionBytes+1)
		if s.Size%pageSize != 0 || total > maxSectionBytes || int64(s.FileOffset)+int64(s.FileSize) > int64(fileSize) {
			return false
		}
	}
	return total > 0
}

type digest = [sha512.Size384]byte

// register returns, in hex, a register after some events.
func register(events ...digest) string {
	var value digest
	for _, event := range events {
		value = sha512.Sum384(slices.Concat(value[:], event[:]))
	}
	return hex.EncodeToString(value[:])
}

// RTMR1 returns the register that covers the kernel.
func RTMR1(kernel []byte) (string, error) {
	measured, err := authenticode(kernel)
	if err != nil {
		return "", err
	}
	return afterKernel(measured), nil
}

func afterKernel(kernel digest) string {
	const separator = "\x00\x00\x00\x00"
	events := []digest{kernel}
	for _, text := range []string{
		"Calling EFI Application from Boot Option", separator, "Exit Boot Services Invocation", "Exit Boot Services Returned with Success",
	} {
		events = append(events, sha512.Sum384([]byte(text)))
	}
	return register(events...)
}

// RTMR2 returns the register that covers the kernel command line, for a guest with no initrd.
func RTMR2(commandLine string) string {
	var options []byte
	for _, unit := range utf16.Encode([]rune(commandLine + "\x00")) {
		options = binary.LittleEndian.AppendUint16(options, unit)
	}
	return register(sha512.Sum384(options))
}
