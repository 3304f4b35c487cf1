package host

import (
	"bytes"
	"io"
	"os"
	"sync"
)

// chunkSize is how much is read or written at a time.
const chunkSize = 256 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Differing compares a stream with a file of the same size. It returns nil if they
// are equal. Otherwise it returns a reader of the whole stream, which takes the
// part that was already compared from the file.
func Differing(installed *os.File, stream io.Reader) (io.Reader, error) {
	ours, theirs := chunks.Get().(*[chunkSize]byte), chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(ours)
	defer chunks.Put(theirs)
	for equal := int64(0); ; {
		n, err := stream.Read(theirs[:])
		if err != nil && err != io.EOF {
			return nil, err
		}
		if m, _ := installed.ReadAt(ours[:n], equal); !bytes.Equal(ours[:m], theirs[:n]) {
			return io.MultiReader(io.NewSectionReader(installed, 0, equal), bytes.NewReader(bytes.Clone(theirs[:n])), stream), nil
		}
		equal += int64(n)
		if err == io.EOF {
			return nil, nil
		}
	}
}
