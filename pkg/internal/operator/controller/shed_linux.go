package controller

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// shedStartupMemory gives back what only start-up needed. Package initialisers
// touch most of the program's file, the CLI's parts included, and those pages
// would stay mapped for good. Any that is needed again comes back by itself.
// It only saves memory, so its errors do not matter.
func shedStartupMemory() {
	debug.FreeOSMemory()
	program, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	var readOnlyProgram bool
	for line := range strings.Lines(string(mappings)) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			readOnlyProgram = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+program+"\n")
		// A mapping with anonymous pages differs from the file, as after a loader's relocations.
		case readOnlyProgram && fields[0] == "Anonymous:" && fields[1] == "0":
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
