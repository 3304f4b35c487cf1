package payload

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// Error is a problem with the payload, not with the host.
type Error struct{ error }

// Unwrap returns the cause.
func (e Error) Unwrap() error { return e.error }

func faultf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

// File is a file or link that a payload would put on a node.
type File struct {
	// Path is under /opt/kata.
	Path string
	Mode fs.FileMode
	Size int64
	// Link is the relative target of a symbolic link.
	Link string
	// SameAs is the file of which this is a hard link.
	SameAs *File
	// Kept is where the node has the file already, if it comes from an earlier install.
	Kept string

	// source is where a file from a directory is read.
	source string
	// text is the content of a Kata configuration from a tarball.
	text []byte
	// fault is why the file must not be installed.
	fault error
}

// Sink receives the content of regular files, from several goroutines at once.
// Some that it receives may turn out not to be needed.
type Sink func(file *File, content io.Reader) error

// modeFor drops setuid and shared write access, and makes programs executable, because some payloads forget to.
func modeFor(name string, shipped fs.FileMode) fs.FileMode {
	if dir := path.Dir(name); dir == hostpath.Kata+"/bin" || dir == hostpath.Kata+"/runtime-rs/bin" {
		return 0o755
	}
	return shipped.Perm()&0o755 | 0o400
}

func inKata(name string) bool { return strings.HasPrefix(name, hostpath.Kata+"/") }

// relativeTarget checks a link and makes it relative. ".." is allowed only at the start of
// the target, because after another link it could lead anywhere.
func relativeTarget(name, target string) (string, error) {
	descended := path.IsAbs(target)
	for part := range strings.SplitSeq(target, "/") {
		if part == ".." && descended {
			return "", faultf("the link %s points to %q, which could leave %s", name, target, hostpath.Kata)
		}
		isName := part != ".." && part != "." && part != ""
		descended = descended || isName
	}
	relative := target
	if path.IsAbs(target) {
		up := strings.Repeat("../", strings.Count(strings.TrimPrefix(name, hostpath.Kata+"/"), "/"))
		relative = path.Join(up, ".", strings.TrimPrefix(path.Clean(target), hostpath.Kata))
		if !inKata(path.Clean(target) + "/") {
			relative = ""
		}
	}
	// On RHCOS the directory is really /var/opt/kata, so a link may not even pass through its parent.
	inside := path.Join(path.Dir(strings.TrimPrefix(name, hostpath.Kata+"/")), relative)
	if relative == "" || inside == ".." || strings.HasPrefix(inside, "../") {
		return "", faultf("the link %s points to %q, which is outside %s", name, target, hostpath.Kata)
	}
	return relative, nil
}

const maxLinks = 40

// index holds files by path.
type index map[string]*File

// resolve returns the links on the way to a path and, last, the regular file at its end.
func (x index) resolve(name string) ([]*File, bool) {
	var chain []*File
	for len(chain) < maxLinks {
		prefix := name
		for x[prefix] == nil && inKata(prefix) {
			prefix = path.Dir(prefix)
		}
		file := x[prefix]
		if file == nil {
			return nil, false
		}
		chain = append(chain, file)
		if file.Link == "" {
			return chain, prefix == name
		}
		name = path.Join(path.Dir(prefix), file.Link, name[len(prefix):])
	}
	return nil, false
}

// check refuses files that are unsafe alone, or together.
func (x index) check() error {
	for name, file := range x {
		if file.fault != nil {
			return file.fault
		}
		// The record is JSON, which would change such a name, and removal would then miss the file.
		for _, text := range []string{name, file.Link} {
			if !utf8.ValidString(text) {
				return faultf("the payload has the name %q, which is not UTF-8: rename it, and rebuild the image", text)
			}
		}
		for dir := path.Dir(name); inKata(dir); dir = path.Dir(dir) {
			if x[dir] != nil {
				return faultf("the payload has %s, but %s is not a directory", name, dir)
			}
		}
	}
	return nil
}

// Check refuses a set of files of which one lies below another, or at a reserved path.
func Check(files []*File, reserved []string) error {
	all := index{}
	for _, file := range files {
		for _, ours := range reserved {
			if strings.HasPrefix(file.Path+"/", ours+"/") {
				return faultf("the payload has %s, but %s is the installer's own", file.Path, ours)
			}
		}
		all[file.Path] = file
	}
	return all.check()
}

// NewLink returns a symbolic link at a path under /opt/kata. It is relative if the target is there too, so that it holds in any tree.
func NewLink(name, target string) *File {
	if inKata(target) {
		target, _ = filepath.Rel(path.Dir(name), target) // Both are absolute, so this cannot fail.
	}
	return &File{Path: name, Link: target}
}
