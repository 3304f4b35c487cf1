// Command archive packs the programs for release, and writes the checksums.
// Its arguments are directories named OS_ARCH. The same programs always give
// the same archives. Run it from the repository's root.
package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/hack/oci"
)

func main() {
	version := flag.String("version", "dev", "the release, for the archives' names")
	out := flag.String("out", "dist", "the directory to write to")
	var also []string
	flag.Func("also", "another file in that directory to give a checksum", func(name string) error {
		also = append(also, name)
		return nil
	})
	flag.Parse()
	if err := run(*out, *version, flag.Args(), also); err != nil {
		fmt.Fprintln(os.Stderr, "archive:", err)
		os.Exit(1)
	}
}

func run(out, version string, dirs, also []string) error {
	var names []string
	for _, dir := range dirs {
		name, err := pack(dir, out, version)
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		names = append(names, name)
	}
	var sums bytes.Buffer
	for _, name := range append(names, also...) {
		content, err := os.ReadFile(filepath.Join(out, name))
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

func pack(dir, out, version string) (string, error) {
	files, err := oci.Tree(dir, "")
	if err != nil {
		return "", err
	}
	for i := range files {
		files[i].Executable = true
	}
	files = append(files, oci.File{Source: "LICENSE", Path: "LICENSE"})
	platform := filepath.Base(dir)
	suffix, write := ".tar.gz", oci.WriteTarGz
	if strings.HasPrefix(platform, "windows_") {
		suffix, write = ".zip", writeZip
	}
	var content bytes.Buffer
	if err := write(&content, files); err != nil {
		return "", err
	}
	name := "ccruntime_" + version + "_" + platform + suffix
	return name, os.WriteFile(filepath.Join(out, name), content.Bytes(), 0o644)
}

func writeZip(to io.Writer, files []oci.File) error {
	archive := zip.NewWriter(to)
	for _, file := range files {
		content, err := os.ReadFile(file.Source)
		if err != nil {
			return err
		}
		// A zip cannot hold a date before 1980.
		header := &zip.FileHeader{Name: file.Path, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(file.Mode())
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := member.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}
