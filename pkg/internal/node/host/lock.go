package host

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Lock waits until no other installer works on the host. The lock is on the
// root directory itself, so it needs no file and ends with its holder.
func (h *Host) Lock(ctx context.Context) (unlock func(), err error) {
	root, err := os.Open(h.root)
	if err != nil {
		return nil, err
	}
	err = Await(ctx, func() (bool, error) {
		err := unix.Flock(int(root.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if errors.Is(err, unix.EWOULDBLOCK) {
			return false, nil
		}
		return true, named("lock", "/", err)
	})
	if err != nil {
		root.Close()
		return nil, err
	}
	return func() { root.Close() }, nil
}

// Await polls done, quickly at first, until it returns true or an error, or ctx ends.
func Await(ctx context.Context, done func() (bool, error)) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
