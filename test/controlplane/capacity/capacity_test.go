package capacity

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func TestTheScarcestResourceSetsTheNumberOfServers(t *testing.T) {
	const sixGiB = "6442450944\n"
	for name, tt := range map[string]struct {
		freeGiB, cores int
		files          map[string]string
		want           int
	}{
		"few cores":       {64, 2, nil, 8},
		"little memory":   {6, 16, nil, 4},
		"a tiny machine":  {1, 1, nil, 2},
		"a huge machine":  {512, 128, nil, 24},
		"no /proc":        {0, 16, map[string]string{"proc/meminfo": ""}, 6},
		"no cgroup limit": {64, 4, map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, 16},
		"a container":     {64, 16, map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": sixGiB}, 4},
		"a limit on a parent cgroup": {64, 16, map[string]string{
			"proc/self/cgroup": "0::/ci/job\n", "sys/fs/cgroup/ci/memory.max": sixGiB, "sys/fs/cgroup/ci/job/memory.max": "max\n",
		}, 4},
		"cgroups v1": {64, 16, map[string]string{
			"proc/self/cgroup": "5:pids:/\n4:memory:/job\n0::/\n", "sys/fs/cgroup/memory/job/memory.limit_in_bytes": sixGiB,
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			root := fstest.MapFS{"proc/meminfo": {Data: fmt.Appendf(nil, "MemFree: 1 kB\nMemAvailable:   %d kB\n", tt.freeGiB<<20)}}
			for file, content := range tt.files {
				root[file] = &fstest.MapFile{Data: []byte(content)}
			}
			if got := servers(root, tt.cores); got != tt.want {
				t.Errorf("got %d servers, want %d", got, tt.want)
			}
		})
	}
}
