package outfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func expectOnlyOld(t *testing.T, names ...string) {
	t.Helper()
	found, globErr := filepath.Glob("*")
	content, readErr := os.ReadFile("old")
	info, statErr := os.Stat("old")
	check(t, globErr, readErr, statErr)
	if !slices.Equal(found, names) || string(content) != "old" || info.Mode() != 0o600 {
		t.Errorf("found %q, and the old file has %q and %v", found, content, info.Mode())
	}
}

func TestARenameThatFailsUndoesThoseBeforeIt(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("old", []byte("old"), 0o600))
	var changes []change
	for _, name := range []string{"old", "new", "taken"} {
		c, err := prepare(File{name, []byte("new")})
		check(t, err)
		changes = append(changes, c)
	}
	check(t, os.Mkdir("taken", 0o700))
	if err := commit(changes); err == nil || !strings.HasPrefix(err.Error(), "taken: ") {
		t.Errorf("got %v", err)
	}
	changes[2].discard()
	expectOnlyOld(t, "old", "taken")
}

func TestAPathThatCannotTakeItsFileChangesNothing(t *testing.T) {
	for want, makeLast := range map[string]func() error{
		"last: is a symbolic link to nothing": func() error { return os.Symlink("absent", "last") },
		"last: is not a regular file":         func() error { return unix.Mkfifo("last", 0o600) },
		"old and last are the same file":      func() error { return os.Symlink("old", "last") },
	} {
		t.Chdir(t.TempDir())
		check(t, os.WriteFile("old", []byte("old"), 0o600), makeLast())
		err := Write(File{Path: "old"}, File{Path: "new"}, File{Path: "last"})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		expectOnlyOld(t, "last", "old")
	}
}

func TestAFileKeepsItsAccessControlListOrItsLackOfOne(t *testing.T) {
	// The kernel's form of user::rw-, user:1234:rw-, group::---, mask::rw-, other::---.
	acl := []byte("\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\xd2\x04\x00\x00" +
		"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff")
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("shared", nil, 0o600), os.WriteFile("plain", nil, 0o640))
	check(t, unix.Setxattr("shared", aclAttribute, acl, 0), Write(File{Path: "shared"}))
	got := make([]byte, len(acl))
	if _, err := unix.Getxattr("shared", aclAttribute, got); err != nil || !bytes.Equal(got, acl) {
		t.Errorf("got %x, %v", got, err)
	}
	check(t, unix.Setxattr(".", "system.posix_acl_default", acl, 0), Write(File{Path: "plain"}))
	if _, err := unix.Getxattr("plain", aclAttribute, got); !errors.Is(err, unix.ENODATA) {
		t.Errorf("it has its directory's list: %v", err)
	}
}
