package installer

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

// A shim loads every file in its class's config.d, whoever put it there. This file deals with those that are not ours.

// kataDeployKataDropIns are the names that kata-deploy gives to its files there.
var kataDeployKataDropIns = []string{
	"10-installation-prefix.toml", "20-debug.toml", "22-k0s-kubelet-root.toml",
	"25-devkit.toml", "30-kernel-params.toml", "50-overrides.toml", "50-user-overrides.toml",
}

const emptyDropIn = "# Managed by ccruntime. kata-deploy's file of this name is set aside, and removal puts it back.\n"

// othersDropIns lists the entries of a configuration's config.d that an install did not write, or has set aside.
func (s *session) othersDropIns(in *transaction.Install, config string) (names []string) {
	entries, _ := s.host.ReadDir(kataconfig.DropInDir(config)) // A class with no settings has no such directory.
	for _, entry := range entries {
		name := path.Join(kataconfig.DropInDir(config), entry.Name())
		if _, ours := in.File(name); !ours {
			names = append(names, name)
		}
	}
	return names
}

// isKataDeploys reports whether someone else's drop-in is one that a takeover replaces. A MachineConfig's boot cannot pass --adopt.
func (d *draft) isKataDeploys(name string) bool {
	takesOver := slices.Contains(d.next.Adopted, name) || d.hasMachineConfig() || d.Adopt
	return takesOver && slices.Contains(kataDeployKataDropIns, path.Base(name))
}

// emptyDropIns returns, by path, empty files to take the place of the drop-ins of a kata-deploy that we have not taken over.
func (d *draft) emptyDropIns() map[string][]byte {
	files := map[string][]byte{}
	for _, class := range d.usable() {
		for _, base := range kataDeployKataDropIns {
			name := path.Join(kataconfig.DropInDir(d.spec.ConfigPath(class)), base)
			old, ours := d.previous.File(name)
			isOthers := !ours && d.host.Exists(name) && !slices.Contains(d.next.Adopted, name)
			if old.Replaced || isOthers && d.isKataDeploys(name) {
				files[name] = []byte(emptyDropIn)
			}
		}
	}
	return files
}

// dropAdoptedDropIns deletes the drop-ins of a kata-deploy that we have taken over. Unlike its other files, no running pod needs them.
func (d *draft) dropAdoptedDropIns() {
	for _, class := range d.usable() {
		for _, name := range d.othersDropIns(d.next, d.spec.ConfigPath(class)) {
			if at := slices.Index(d.next.Adopted, name); at >= 0 && d.isKataDeploys(name) {
				d.tx.Drop, d.next.Adopted = append(d.tx.Drop, transaction.File{Path: name}), slices.Delete(d.next.Adopted, at, at+1)
				d.warn("kata-deploy's %s is deleted: put any setting of it that you want in the class's kataConfig", name)
			}
		}
	}
}

// readDropIns returns contents by file name.
func (s *session) readDropIns(names []string) (map[string][]byte, error) {
	contents := map[string][]byte{}
	for _, name := range names {
		content, err := s.host.ReadFile(name)
		if err != nil {
			return nil, kataconfig.BadDropIn{Name: path.Base(name), Cause: err}
		}
		contents[path.Base(name)] = content
	}
	return contents, nil
}

func badDropIn(config string, cause error) *refusal.Error {
	return &refusal.Error{Reason: result.BadKataConfig,
		Message: fmt.Sprintf("fix or remove a file in %s, because the shim reads all that is there: %v", kataconfig.DropInDir(config), cause)}
}

func (s *session) warnOfOthersDropIns(class string, names []string) {
	if len(names) > 0 {
		s.warn("%s: the shim also loads %s, which ccruntime did not write: move its settings to the class's kataConfig", class, strings.Join(names, " and "))
	}
}

// withOthersDropIns returns an installed class as the shim will load it now.
func (s *session) withOthersDropIns(in *transaction.Install, class result.Class) (result.Class, *refusal.Error) {
	config := in.Setups[class.Name].Config
	others := s.othersDropIns(in, config)
	if len(others) == 0 {
		return class, nil
	}
	s.warnOfOthersDropIns(class.Name, others)
	dropIns, err := s.readDropIns(s.othersDropIns(&transaction.Install{}, config))
	if err != nil {
		return class, badDropIn(config, err)
	}
	effect, err := kataconfig.Read(kata.ShimOf(class), []byte(s.host.Text(config)), dropIns)
	if err != nil {
		return class, badDropIn(config, err)
	}
	class.Annotations, class.Features = effect.Annotations, effect.Features
	return withShimDelivery(class, effect, in.InitData), nil
}
