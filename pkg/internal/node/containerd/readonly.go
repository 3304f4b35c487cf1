package containerd

import (
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

const copyNote = "# Written by ccruntime at each start of containerd, from the read-only "

// renewConfigCopy makes our copy of a read-only configuration afresh, or deletes one that the host no longer needs.
func (p *planner) renewConfigCopy() error {
	copied, err := p.open(distro.ConfigCopy)
	if p.host.Layout != distro.ReadOnlyFile {
		if err == nil && strings.Contains(copied.Text, copyNote) && p.config != distro.ConfigCopy {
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
	copied.write(copyNote + tomledit.Quote(p.host.Source) + ".\n" + strings.TrimPrefix(rebased(loaded, "/"), tomledit.ByteOrderMark))
	return nil
}
