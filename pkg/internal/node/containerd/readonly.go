package containerd

import (
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
)

const copyNote = "# Written by ccruntime at each start of containerd, from the read-only "

// renewConfigCopy makes our copy of a read-only configuration afresh, or deletes one that the host no longer needs.
func (p *planner) renewConfigCopy() error {
	copied, err := p.open(distro.ConfigCopy)
	if p.host.Layout != distro.ReadOnlyFile {
		if err == nil && strings.Contains(copied.text, copyNote) && p.config != distro.ConfigCopy {
			copied.delete()
		}
		return nil
	}
	if err != nil {
		return err
	}
	original, err := p.open(p.host.Source)
	if err != nil {
		return err
	}
	loaded, err := newSource(p.host.Source, original)
	if err != nil {
		return err
	}
	copied.write(copyNote + quote(p.host.Source) + ".\n" + strings.TrimPrefix(rebased(loaded, "/"), byteOrderMark))
	return nil
}
