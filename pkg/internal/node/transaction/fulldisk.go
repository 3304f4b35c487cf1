package transaction

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
)

// smallFilesRoom is enough for the record, its rollback copy and the runtime's configuration.
const smallFilesRoom = 4 << 20

// OwnSize is what the copy of this program takes on the host.
func (r *Runner) OwnSize() int64 {
	info, err := os.Stat(r.Self)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (r *Runner) lacksRoom(dir string) bool {
	free, _, err := r.host.Space(dir)
	return err == nil && free < r.OwnSize()+smallFilesRoom
}

// MakeRoomToRemove deletes files that a removal would delete anyway, until their disks have room for its
// transaction. A rollback cannot bring them back. It reports whether it deleted any.
func (r *Runner) MakeRoomToRemove(ctx context.Context) (deleted bool) {
	in, inputs := r.Record.Install.OrEmpty(), r.ContainerdInputs(ctx)
	largestFirst := slices.SortedFunc(slices.Values(in.Files), func(a, b File) int { return cmp.Compare(b.Size, a.Size) })
	names := Paths(slices.DeleteFunc(largestFirst, func(f File) bool { return f.Size == 0 || inputs.Has(f.Path) }))
	for _, owned := range in.Owned {
		displacesNothing := !owned.SetAside && owned.Replaced == nil
		if !in.Managed && !owned.Restart && displacesNothing {
			names = append(names, owned.Path)
		}
	}
	for _, name := range append(names, hostpath.Installer) {
		if r.host.Exists(name) && r.lacksRoom(path.Dir(name)) && r.host.Remove(name) == nil {
			deleted = true
		}
	}
	r.inPlace = r.lacksRoom(hostpath.StateDir) || r.lacksRoom(hostpath.SystemdUnits)
	return deleted
}
