package payload

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func archive(headers ...tar.Header) []byte {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, header := range headers {
		_ = writer.WriteHeader(&header) // what tar cannot hold is left out
	}
	_ = writer.Close() // a member with a size has no content
	return out.Bytes()
}

func readArchive(data []byte) (index, error) {
	p := &Payload{sink: func(*File, io.Reader) error { return nil }}
	return p.readTar(reader{context.Background(), "test.tar.zst", bytes.NewReader(data)})
}

func link(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: "./opt/kata/" + name, Linkname: target}
}

func TestMembersAreMadeFitForTheNode(t *testing.T) {
	files, err := readArchive(archive(
		tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "usr/share/doc/README"},
		tar.Header{Name: "opt/kata/bin/shim", Mode: 0o644}, tar.Header{Name: "./opt/kata/libexec/helper", Mode: 0o4777},
		link("share/a/absolute", "/opt/kata/bin/shim"), link("share/programs", "../bin"), link("loop", "loop"),
	))
	if err != nil {
		t.Fatal(err)
	}
	if len(files) != 5 || files["/opt/kata/bin/shim"].Mode != 0o755 || files["/opt/kata/libexec/helper"].Mode != 0o755 {
		t.Errorf("got %v", files)
	}
	if got := files["/opt/kata/share/a/absolute"].Link; got != "../../bin/shim" {
		t.Errorf("the absolute link became %q", got)
	}
	if chain, found := files.resolve("/opt/kata/share/programs/shim"); !found || len(chain) != 2 {
		t.Errorf("a link to a directory resolves to %v", chain)
	}
	if _, found := files.resolve("/opt/kata/loop"); found {
		t.Error("a loop resolves")
	}
}

func TestBadMembersAreRefused(t *testing.T) {
	many := make([]tar.Header, maxMembers+1)
	for i := range many {
		many[i].Name = fmt.Sprint("opt/kata/", i)
	}
	for want, headers := range map[string][]tar.Header{
		`"../x" leaves`:             {{Name: "../x"}},
		`"/etc/x" leaves`:           {{Name: "/etc/x"}},
		`"../kata/bin", which is`:   {link("x", "../kata/bin")},
		`"/opt/kata-other", which`:  {link("x", "/opt/kata-other")},
		`"a/up/..", which could`:    {link("a/up", ".."), link("x", "a/up/..")},
		"neither a file":            {{Name: "opt/kata/null", Typeflag: tar.TypeChar}},
		"more than 64 GiB":          {{Name: "opt/kata/image", Size: 1 << 40}},
		"larger than 16 MiB":        {{Name: "opt/kata/share/defaults/a.toml", Size: 1 << 30}},
		"more than 20000 files":     many,
		"longer than 1024 bytes":    {{Name: "opt/kata/" + strings.Repeat("a/", 600) + "a"}},
		"truncated or damaged":      {{Name: "opt/kata/image", Size: 100}},
		"holds nothing under /opt/": {{Name: "usr/bin/tool"}},
	} {
		if _, err := readArchive(archive(headers...)); !errors.As(err, new(Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Whatever is accepted is laid out on a real filesystem, which then judges where its links lead.
func FuzzMembers(f *testing.F) {
	f.Add("a/up", "..", "x", "a/up/..", []byte{})
	f.Add("bin/x", "/opt/kata/share", "bin/x/y", "../..", []byte{})
	f.Add("a/b", "../c", "c", "/opt/kata", archive(tar.Header{Name: "opt/kata/f"},
		tar.Header{Name: "opt/kata/g", Typeflag: tar.TypeLink, Linkname: "opt/kata/f"}))
	f.Fuzz(func(t *testing.T, first, firstTarget, second, secondTarget string, raw []byte) {
		for _, data := range [][]byte{raw, archive(link(first, firstTarget), link(second, secondTarget))} {
			if files, err := readArchive(data); err == nil {
				wantConfined(t, files)
			} else if !errors.As(err, new(Error)) {
				t.Errorf("%v is not marked as the payload's fault", err)
			}
		}
	})
}

func wantConfined(t *testing.T, files index) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range files {
		if !inKata(filepath.Clean(name)) || filepath.IsAbs(file.Link) || file.Mode&^0o755 != 0 {
			t.Fatalf("accepted %+v", file)
		}
		_ = os.MkdirAll(filepath.Dir(root+name), 0o755) // the filesystem may refuse a name
	}
	for name, file := range files {
		_ = os.Symlink(file.Link, root+name)
	}
	for name := range files {
		if end, err := filepath.EvalSymlinks(root + name); err == nil && !inKata(strings.TrimPrefix(end, root)+"/") {
			t.Errorf("%s leads to %s", name, end)
		}
	}
}
