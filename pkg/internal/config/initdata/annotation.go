package initdata

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
)

const (
	// Setting is the annotation's name in enable_annotations.
	Setting = "cc_init_data"
	// Annotation carries a pod's initdata, from Kata 3.20.
	Annotation = "io.katacontainers.config.hypervisor." + Setting
	// FormerAnnotation did so before.
	FormerAnnotation = "io.katacontainers.config.runtime." + Setting
	// AddAdvice is for a pod that gets no initdata by default.
	AddAdvice = "add it with `ccruntime initdata -f CCRUNTIME --add-to MANIFEST`"
	// MaxStableBytes is the size up to which Encode gives the same bytes in every release.
	MaxStableBytes = math.MaxUint16

	maxDecodedBytes = 4 << 20
)

// Encode returns the annotation's value: the base64 of a gzip file.
func Encode(text string) string {
	if len(text) <= MaxStableBytes {
		return base64.StdEncoding.EncodeToString(storedGzip([]byte(text)))
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	// Writes to a buffer do not fail.
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(compressed.Bytes())
}

// storedGzip is one block with no compression. A compressor's output changes
// between releases of Go, and in CRI-O's drop-in that would reboot nodes.
func storedGzip(data []byte) []byte {
	const (
		header    = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
		lastBlock = "\x01"
	)
	out := []byte(header + lastBlock)
	out = binary.LittleEndian.AppendUint16(out, uint16(len(data)))
	out = binary.LittleEndian.AppendUint16(out, ^uint16(len(data)))
	out = append(out, data...)
	out = binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(data))
	return binary.LittleEndian.AppendUint32(out, uint32(len(data)))
}

// Decode reads an annotation's value.
func Decode(value string) (Document, error) {
	const fix = "make it with `ccruntime initdata -f FILE -o annotation`"
	compressed, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return Document{}, fmt.Errorf("is not standard base64 (%w): %s", err, fix)
	}
	var text []byte
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(reader, maxDecodedBytes+1))
	}
	switch {
	case err != nil:
		return Document{}, fmt.Errorf("is not the base64 of a whole gzip file (%w): %s", err, fix)
	case len(text) > maxDecodedBytes:
		return Document{}, fmt.Errorf("unpacks to more than %d MiB: check that it is initdata", maxDecodedBytes>>20)
	}
	return Parse(string(text))
}
