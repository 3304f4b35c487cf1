//go:build unix

package outfile

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(from fs.FileInfo, to string) error {
	stat := from.Sys().(*syscall.Stat_t)
	return os.Chown(to, int(stat.Uid), int(stat.Gid))
}
