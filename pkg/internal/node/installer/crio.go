package installer

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/crio"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/cri"
	"github.com/ccruntime/ccruntime/pkg/internal/node/host"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// This file checks that CRI-O will start with other people's files, whatever we do to our drop-in.

func (s *session) crioMainConfig() string { return cmp.Or(s.node.Source, "/etc/crio/crio.conf") }

func (s *session) crioDropIn() string {
	return path.Join(s.node.Config, path.Base(hostpath.CRIODropIn))
}

// crioFiles lists CRI-O's configuration files in the order that it reads them.
func (s *session) crioFiles() []string {
	dropIns, _ := s.host.Walk(s.node.Config)
	return append([]string{s.crioMainConfig()}, dropIns...)
}

// planCRIO refuses drop-ins that clash with ours, or that would keep CRI-O from
// coming back. With --adopt it deletes kata-deploy's.
func (d *draft) planCRIO(ctx context.Context) ([]transaction.Edit, error) {
	var edits []transaction.Edit
	deployed := d.kataDeployDropIns()
	for _, name := range deployed {
		if d.Adopt {
			deletion, err := transaction.EditFor(d.host, name, nil, true)
			if err != nil {
				return nil, err
			}
			edits = append(edits, deletion...)
		} else if !d.hasMachineConfig() {
			return nil, refusal.Foreign(name)
		}
	}
	others, err := d.readOthersCRIOFiles(deployed)
	if err != nil {
		return nil, err
	}
	for _, handler := range d.next.AllHandlers() {
		if name := others.definerOf(handler); name != "" {
			return nil, refusal.New(result.ForeignInstall, "%s already defines the handler %s: remove that, or leave the class out", name, handler)
		}
	}
	// At a boot the MachineConfig has already replaced the drop-in, so a refusal would help nobody.
	if d.hasMachineConfig() && d.result.Action == result.Apply {
		return edits, nil
	}
	if err := others.checkDefaultStays(d.previous.HandlersNotIn(d.next)); err != nil {
		return nil, err
	}
	isRerun := d.result.Action == result.Apply && d.host.Text(d.crioDropIn()) == strings.TrimSpace(string(d.ownDropIn()))
	if isRerun {
		return edits, nil
	}
	// A MachineConfig's drop-in has every class, whether or not the node can run it.
	return edits, d.checkCRIOLoads(ctx, others, crio.DropIn(d.spec, d.spec.Handlers(), d.crioStorage().Driver))
}

// ownDropIn is the drop-in of a node with no MachineConfig.
func (d *draft) ownDropIn() []byte {
	return crio.DropIn(d.servedByCRIO(), d.handlers(), d.crioStorage().Driver)
}

// checkCRIOWithout says why CRI-O would not start once an install is removed, or returns nil.
func (s *session) checkCRIOWithout(ctx context.Context, installed *transaction.Install) error {
	others, err := s.readOthersCRIOFiles(nil)
	if err != nil {
		return err
	}
	if err := others.checkDefaultStays(installed.AllHandlers()); err != nil {
		return err
	}
	return s.checkCRIOLoads(ctx, others, nil)
}

type crioFile struct {
	name    string
	content []byte
	*cri.ConfigOfCRIO
}

// crioConfig is a list of files in the order that CRI-O reads them.
type crioConfig []crioFile

// readOthersCRIOFiles leaves out our drop-in and the given files, and refuses one that CRI-O could not read.
func (s *session) readOthersCRIOFiles(except []string) (files crioConfig, err error) {
	for _, name := range s.crioFiles() {
		if name == s.crioDropIn() || slices.Contains(except, name) {
			continue
		}
		data, err := s.host.ReadFile(name)
		switch {
		case host.IsAbsent(err) && name == s.crioMainConfig():
			continue
		case host.IsAbsent(err):
			return nil, refusal.New(result.BadRuntimeConfig, "%s is a link to nothing, which would keep CRI-O from starting: fix or remove it", name)
		case err != nil:
			return nil, err
		}
		config, err := cri.ParseCRIO(data)
		if err != nil {
			return nil, refusal.New(result.BadRuntimeConfig, "%s would keep CRI-O from starting (%v): fix or remove it", name, err)
		}
		files = append(files, crioFile{name, data, config})
	}
	return files, nil
}

// contents gives each file's text by its name.
func (c crioConfig) contents() map[string][]byte {
	contents := map[string][]byte{}
	for _, f := range c {
		contents[f.name] = f.content
	}
	return contents
}

// definerOf names the first file that defines a handler, or returns "".
func (c crioConfig) definerOf(handler string) string {
	for _, f := range c {
		if _, defined := f.Runtimes[handler]; defined {
			return f.name
		}
	}
	return ""
}

// checkDefaultStays refuses to drop the handler that the admin has made CRI-O's default.
func (c crioConfig) checkDefaultStays(dropped []string) error {
	var handler, setIn string
	for _, f := range c {
		if f.DefaultRuntime != "" {
			handler, setIn = f.DefaultRuntime, f.name
		}
	}
	if slices.Contains(dropped, handler) && c.definerOf(handler) == "" {
		return refusal.New(result.BadRuntimeConfig, "%s sets default_runtime to %s, which this change takes away, so CRI-O would not start: "+
			"change that setting first", setIn, handler)
	}
	return nil
}
