package outfile

import "io/fs"

// copyOwner does nothing on Windows, where a new file takes its access from its directory.
func copyOwner(fs.FileInfo, string) error { return nil }
