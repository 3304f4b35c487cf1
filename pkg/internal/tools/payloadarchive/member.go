package payloadarchive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
)

// member is a file, a link or a directory of a tar.
type member struct {
	header *tar.Header
	// A regular file's content is in the file named storedAt, or in text, or has not been kept.
	storedAt string
	text     []byte
	// component names the tarball that the member is in, if any.
	component string
}

func (m *member) lacksContent() bool {
	return m.header.Typeflag == tar.TypeReg && m.storedAt == "" && m.text == nil
}

func (m *member) store(dir string, content io.Reader) error {
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	m.storedAt = file.Name()
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func (m *member) open() (io.ReadCloser, error) {
	if m.text != nil {
		return io.NopCloser(bytes.NewReader(m.text)), nil
	}
	return os.Open(m.storedAt)
}

// discard frees the disk that the content takes.
func (m *member) discard() error {
	if m.storedAt == "" {
		return nil
	}
	return os.Remove(m.storedAt)
}

// moveTo writes a regular file's content, and discards it.
func (m *member) moveTo(w io.Writer) error {
	content, err := m.open()
	if err != nil {
		return err
	}
	_, err = io.Copy(w, content)
	return errors.Join(err, content.Close(), m.discard())
}
