// Command nodebench times ccruntime-node against `tar --zstd -x` and `sync` on
// the same component tarballs. It needs tar, zstd and 4 GiB of disk.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/ccruntime/ccruntime/test/standin/payload"
)

func main() {
	installer := flag.String("installer", "bin/ccruntime-node", "the program to time")
	rounds := flag.Int("rounds", 5, "how often to time each case")
	flag.Parse()
	dir, err := os.MkdirTemp("", "nodebench")
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{installer: *installer, dir: dir, times: map[string][]time.Duration{}}
	err = b.run(*rounds)
	os.RemoveAll(dir)
	if err != nil {
		log.Fatal(err)
	}
}

const (
	baseline = "tar --zstd -x, sync"
	install  = "apply"
	noOp     = "apply, nothing to do"
	upgrade  = "apply, one file changed"
)

type bench struct {
	installer, dir string
	components     []string
	times          map[string][]time.Duration
	// peak is the installer's largest resident set, in KiB.
	peak      int64
	rewritten int
}

func (b *bench) path(parts ...string) string {
	return filepath.Join(append([]string{b.dir}, parts...)...)
}

func (b *bench) run(rounds int) error {
	size, err := b.makePayloads()
	if err != nil {
		return err
	}
	for range rounds {
		if err := b.round(); err != nil {
			return err
		}
	}
	fmt.Printf("%d MiB in %d tarballs, %d rounds\n%-26s %9s %9s %9s\n", size>>20, len(b.components), rounds, "", "median", "fastest", "slowest")
	for _, name := range []string{baseline, install, noOp, upgrade} {
		times := b.times[name]
		slices.Sort(times)
		fmt.Printf("%-26s %6d ms %6d ms %6d ms\n", name, times[len(times)/2].Milliseconds(), times[0].Milliseconds(), times[len(times)-1].Milliseconds())
	}
	fmt.Printf("peak memory of apply: %d MiB\nfiles rewritten by the upgrade: %d\n", b.peak>>10, b.rewritten)
	return nil
}

func (b *bench) round() error {
	for _, step := range []func() error{
		b.emptyRoot, func() error { return b.timed(baseline, b.untar) },
		b.emptyRoot, func() error { return b.apply(install, "old") },
		func() error { return b.apply(noOp, "old") },
		func() error { return b.apply(upgrade, "new") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// emptyRoot also flushes the disk, so that no case pays for another's writes.
func (b *bench) emptyRoot() error {
	if err := os.RemoveAll(b.path("root")); err != nil {
		return err
	}
	syscall.Sync()
	return os.Mkdir(b.path("root"), 0o755)
}

func (b *bench) timed(name string, do func() error) error {
	start := time.Now()
	err := do()
	b.times[name] = append(b.times[name], time.Since(start))
	return err
}

func run(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return nil
}

func (b *bench) untar() error {
	for _, component := range b.components {
		if err := run(exec.Command("tar", "--zstd", "-xf", b.path("old", payload.TarballPath(component)), "-C", b.path("root"))); err != nil {
			return err
		}
	}
	return run(exec.Command("sync"))
}

func (b *bench) apply(name, version string) error {
	var stdout bytes.Buffer
	cmd := exec.Command(b.installer, "apply", "--root", b.path("root"), "--runtime", "containerd://2.2.1", "--no-restart",
		"--spec", b.path(version+".json"), "--payload", b.path(version))
	cmd.Stdout = &stdout
	if err := b.timed(name, func() error { return run(cmd) }); err != nil {
		return err
	}
	var result struct{ Changes []string }
	err := json.Unmarshal(stdout.Bytes(), &result)
	b.peak, b.rewritten = max(b.peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss), len(result.Changes)
	return err
}
