package cli

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
)

// writers are the commands that fill the directory out, each with the first and the last file that it writes.
func writers(d desk) map[string][2]string {
	files := map[string][2]string{}
	for _, line := range []string{"trustee -f cr.yaml --trial --output-dir out", "render -f cr.yaml --output-dir out"} {
		paths := strings.Fields(d.run(0, "", line))
		files[line] = [2]string{paths[0], paths[len(paths)-1]}
		d.must(os.RemoveAll("out"))
	}
	return files
}

func TestAnOutputDirGetsEveryFileOrNone(t *testing.T) {
	d := newDesk(t)
	for line, files := range writers(d) {
		d.must(os.MkdirAll(files[1], 0o700))
		d.write(files[0], "old")
		d.run(1, files[1], line)
		entries, err := os.ReadDir("out")
		if err != nil || len(entries) != 2 || d.read(files[0]) != "old" {
			t.Errorf("%s left %v (%v), with %.20q in the first", line, entries, err, d.read(files[0]))
		}
		d.must(os.RemoveAll("out"))
	}
}

type access struct {
	owner, group uint32
	mode         fs.FileMode
}

func (d desk) accessOf(name string) access {
	info, err := os.Stat(name)
	d.must(err)
	stat := info.Sys().(*syscall.Stat_t)
	return access{stat.Uid, stat.Gid, info.Mode()}
}

// restrict makes a file private. Root, who alone can, also gives it to someone else.
func (d desk) restrict(name string) access {
	d.must(os.Chmod(name, 0o600))
	if os.Geteuid() == 0 {
		d.must(os.Chown(name, 1234, 5678))
	}
	return d.accessOf(name)
}

func TestAReplacedFileKeepsItsOwnerModeAndLinks(t *testing.T) {
	d := newDesk(t)
	commands := writers(d)
	commands["initdata -f cr.yaml --in-place --add-to out/app.yaml"] = [2]string{"out/app.yaml"}
	old := pod("web", "kata-secret", "")
	for line, files := range commands {
		for _, real := range []string{files[0], "elsewhere"} {
			d.must(os.Mkdir("out", 0o700))
			d.write(real, old)
			if real != files[0] {
				d.must(os.Symlink("../"+real, files[0]))
			}
			want := d.restrict(real)
			d.run(0, "", line)
			if got := d.accessOf(real); got != want || d.read(real) == old {
				t.Errorf("%s: %s has %v, want %v, and holds %.20q", line, real, got, want, d.read(real))
			}
			d.must(os.RemoveAll("out"))
		}
	}
}
