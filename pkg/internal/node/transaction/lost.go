package transaction

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
)

// Some hosts reset /var at each boot and keep /opt, so an install can outlive its record.

// spareRecordPath holds a copy of the record at rest, which lasts as long as Kata's files do.
const spareRecordPath = WorkDir + "/record.json"

// renewSpareRecord copies the committed install.
func (r *Runner) renewSpareRecord() error {
	if err := r.claimDirs(WorkDir); err != nil {
		return err
	}
	return r.writeRecord(spareRecordPath, Record{Dirs: r.Record.Dirs, Install: r.Record.Install})
}

// findLostRecord returns an empty record if the host has no install of ours.
func (r *Runner) findLostRecord() Record {
	data, _ := r.host.ReadFile(spareRecordPath) // The first release wrote none.
	spare, err := decode(data, false)
	// That release also leaves the copy behind when it removes an install.
	if err == nil && slices.ContainsFunc(spare.Install.OrEmpty().Files, func(f File) bool { return f.Link == "" && f.Condition(r.host) == Intact }) {
		return spare.Record
	}
	return r.recordFromFiles()
}

var classConfig = regexp.MustCompile(`^` + hostpath.Kata + `/share/defaults/kata-containers/(?:runtime-rs/)?runtimes/([^/]+)/[^/]+\.toml$`)

// recordFromFiles knows our files by their date. It has no revision, so the next apply compares every file with its payload.
func (r *Runner) recordFromFiles() Record {
	names, dirs := r.host.Walk(hostpath.Kata)
	slices.Sort(names)
	in := &Install{Managed: r.host.Exists(hostpath.NodeSpec)}
	hasShim := false
	for _, name := range names {
		f, isOurs := r.datedFile(name)
		if !isOurs {
			continue
		}
		in.Files, hasShim = append(in.Files, f), hasShim || kata.IsShimBinary(name)
		if match := classConfig.FindStringSubmatch(name); match != nil && !slices.Contains(in.Handlers(), "kata-"+match[1]) {
			in.Classes = append(in.Classes, result.Class{Name: "kata-" + match[1], Ready: true})
		}
	}
	// Without either, a dated file is only someone's copy of one.
	if len(in.Classes) == 0 && !hasShim {
		return Record{}
	}
	in.assumeSetups()
	for class, setup := range in.Setups {
		if in.CurrentTree() != "" {
			setup.Next = nodespec.Spec{}.NextHandler(class)
			in.Setups[class] = setup
		}
	}
	in.Owned = r.findOwnedFiles(in)
	for _, s := range r.Snapshotters {
		in.SetSnapshotter(s.Name(), s.Find(r.host))
	}
	record := Record{Install: in}
	for _, dir := range append(dirs, path.Dir(hostpath.FileContexts)) {
		if resolved, err := r.host.Resolve(dir); err == nil {
			record.Dirs = append(record.Dirs, resolved)
		}
	}
	slices.Sort(record.Dirs)
	return record
}

// datedFile describes a file that has our date or is in a tree, or a link that leads to either.
func (r *Runner) datedFile(name string) (f File, isOurs bool) {
	info, err := r.host.Stat(name)
	if err != nil || strings.HasPrefix(name, WorkDir+"/") {
		return f, false
	}
	resolved, _ := r.host.Resolve(name)
	tree, _ := hostpath.SplitTree(name)
	isInTree := tree != "" || strings.Contains(resolved, hostpath.Revisions+"/")
	if !isInTree && !info.ModTime().Equal(FileTime) {
		return f, false
	}
	f.Path = name
	f.Link, err = r.host.Readlink(name)
	if err != nil {
		f.Mode, f.Size = info.Mode()&fs.ModePerm, info.Size()
	}
	f.Replaced, _ = r.host.Occupied(ReplacedPath(name))
	return f, true
}

// findOwnedFiles lists our small files. What they replaced is lost with the record.
func (r *Runner) findOwnedFiles(in *Install) (owned []OwnedFile) {
	names := []string{hostpath.FileContexts, hostpath.CRIODropIn}
	for _, handler := range in.AllHandlers() {
		if _, leadsToOurs := r.datedFile(containerd.ShimLink(handler)); leadsToOurs {
			names = append(names, containerd.ShimLink(handler))
		}
	}
	for _, dir := range []string{hostpath.SystemdUnits, "/etc/modules-load.d"} {
		files, _ := r.host.Walk(dir)
		names = append(names, slices.DeleteFunc(files, func(name string) bool {
			return !strings.HasPrefix(r.host.Text(name), hostpath.ManagedNote+"\n")
		})...)
	}
	for _, name := range names {
		if r.host.Exists(name) && !in.Managed {
			owned = append(owned, OwnedFile{Path: name, Restart: name == hostpath.CRIODropIn})
		}
	}
	return owned
}
