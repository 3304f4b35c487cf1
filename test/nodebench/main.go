// Command nodebench times ccruntime-node against `tar --zstd -x` and `sync` on
// the same component tarballs, and measures their slim payload. It needs tar, zstd and 4 GiB of disk.
package main

import (
	"bytes"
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
	cli := flag.String("cli", "bin/ccruntime", "the program that makes the slim payload")
	rounds := flag.Int("rounds", 5, "how often to time each case; 0 measures only the slim payload")
	flag.Parse()
	dir, err := os.MkdirTemp("", "nodebench")
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{installer: *installer, cli: *cli, dir: dir, times: map[string][]time.Duration{}, cpu: map[string][]time.Duration{}}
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
	edit     = "apply, one setting changed"
	rollback = "apply, rollback"
)

type bench struct {
	installer, cli, dir string
	components          []string
	// times holds each case's wall times, and cpu its user and system times together.
	times, cpu map[string][]time.Duration
	// peak is the installer's largest resident set, in KiB.
	peak int64
}

func (b *bench) path(parts ...string) string {
	return filepath.Join(append([]string{b.dir}, parts...)...)
}

func (b *bench) run(rounds int) error {
	size, err := b.makePayloads()
	if err != nil {
		return err
	}
	if rounds > 0 {
		if err := b.reportTimes(rounds, size); err != nil {
			return err
		}
	}
	return b.reportSlim()
}

func (b *bench) reportTimes(rounds int, size int64) error {
	for range rounds {
		if err := b.round(); err != nil {
			return err
		}
	}
	fmt.Printf("%d MiB in %d tarballs, median of %d rounds\n%-28s %9s %9s\n", size>>20, len(b.components), rounds, "", "wall", "CPU")
	for _, name := range []string{baseline, install, noOp, upgrade, edit, rollback} {
		fmt.Printf("%-28s %6d ms %6d ms\n", name, median(b.times[name]).Milliseconds(), median(b.cpu[name]).Milliseconds())
	}
	fmt.Printf("peak memory of apply: %d MiB\n", b.peak>>10)
	return nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func (b *bench) round() error {
	for _, step := range []func() error{
		b.emptyRoot, func() error { return b.timed(baseline, b.untar) },
		b.emptyRoot, func() error { return b.apply(install, "old", "--payload", b.path("old")) },
		func() error { return b.apply(noOp, "old", "--payload", b.path("old")) },
		func() error { return b.apply(upgrade, "new", "--payload", b.path("new")) },
		func() error { return b.apply(edit, "edited") },
		func() error { return b.apply(rollback, "new") },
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
	start, cpuBefore := time.Now(), childrensCPU()
	err := do()
	b.times[name] = append(b.times[name], time.Since(start))
	b.cpu[name] = append(b.cpu[name], childrensCPU()-cpuBefore)
	return err
}

func childrensCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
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

func (b *bench) apply(name, spec string, more ...string) error {
	args := []string{"apply", "--root", b.path("root"), "--runtime", "containerd://2.2.1", "--no-restart", "--spec", b.path(spec + ".json")}
	cmd := exec.Command(b.installer, append(args, more...)...)
	if err := b.timed(name, func() error { return run(cmd) }); err != nil {
		return err
	}
	b.peak = max(b.peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	return nil
}
