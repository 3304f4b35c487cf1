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
// One at the usual path is copied into each new tree.

// kataDeployKataDropIns are the names that kata-deploy gives to its files there.
var kataDeployKataDropIns = []string{
	"10-installation-prefix.toml", "20-debug.toml", "22-k0s-kubelet-root.toml",
	"25-devkit.toml", "30-kernel-params.toml", "50-overrides.toml", "50-user-overrides.toml",
}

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

// isKataDeploys reports whether someone else's drop-in is one that a takeover leaves behind. A MachineConfig's boot cannot pass --adopt.
func (s *session) isKataDeploys(in *transaction.Install, name string) bool {
	takesOver := slices.Contains(in.Adopted, name) || s.hasMachineConfig() || s.Adopt
	return takesOver && slices.Contains(kataDeployKataDropIns, path.Base(name))
}

// dropInsToCopy lists other people's drop-ins for a configuration at its usual path.
func (d *draft) dropInsToCopy(config string) (names []string) {
	for _, name := range d.othersDropIns(d.previous, config) {
		switch {
		case !d.isKataDeploys(d.next, name):
			names = append(names, name)
		case d.previous.Revision == "":
			d.note("kata-deploy's %s is not loaded any more: put any setting of it that you want in the class's kataConfig", name)
		}
	}
	return names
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

func alsoLoads(names []string) string {
	return "the shim also loads " + strings.Join(names, " and ") + ", which ccruntime did not write: move its settings to the class's kataConfig"
}

// withOthersDropIns returns an installed class as the shim will load it now.
func (s *session) withOthersDropIns(in *transaction.Install, class result.Class) (result.Class, *refusal.Error) {
	usual := in.Setups[class.Name].Config
	for _, name := range s.othersDropIns(in, usual) {
		if !s.host.Exists(in.InService(name)) && !s.isKataDeploys(in, name) {
			s.warn("%s: %s is loaded only from the next revision on, and ccruntime did not write it: move its settings to the class's kataConfig", class.Name, name)
		}
	}
	config := in.InService(usual)
	others := s.othersDropIns(in, config)
	if len(others) == 0 {
		return class, nil
	}
	s.warn("%s: %s", class.Name, alsoLoads(others))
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
