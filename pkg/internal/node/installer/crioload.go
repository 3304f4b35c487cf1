package installer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/distro"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// This file has the host's own CRI-O load a configuration before the host gets it.
//
// `crio config` reads and validates as a start does, but writes no file and opens no socket. It leaves out
// the checks that need the storage, the registries or a handler's programs, so a start can still fail.

const crioLoadTimeout = time.Minute

// programRunner runs one of a host's programs. It returns an error only if that could not be run to its end.
type programRunner func(ctx context.Context, root distro.Root, binary string, args ...string) (status int, stderr string, err error)

func runOnHost(ctx context.Context, root distro.Root, binary string, args ...string) (int, string, error) {
	var stderr bytes.Buffer
	cmd := root.Command(ctx, binary, args...)
	cmd.Stderr = &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), stderr.String(), nil
	}
	return 0, "", err
}

// checkCRIOLoads refuses a configuration that the host's CRI-O refuses. dropIn is nil for one without ours.
func (s *session) checkCRIOLoads(ctx context.Context, others crioConfig, dropIn []byte) error {
	if s.node.Binary == "" {
		return nil
	}
	files := others.contents()
	if dropIn != nil {
		files[s.crioDropIn()] = dropIn
	}
	complaint, err := s.loadWithCRIO(ctx, files)
	if complaint != "" {
		err = s.checkCRIORuns(ctx)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		s.warn("the new configuration was checked without `crio config`, which could not be run: %v", err)
	case complaint != "":
		return refusal.New(result.BadRuntimeConfig, "the node's CRI-O refuses its configuration as this change would leave it, and so would not start: %s. "+
			"Correct that setting, in the CcRuntime or in %s", complaint, s.node.Config)
	}
	return nil
}

// checkCRIORuns fails if CRI-O refuses even an empty configuration, as it may in a directory that lacks /proc.
func (s *session) checkCRIORuns(ctx context.Context) error {
	complaint, err := s.loadWithCRIO(ctx, map[string][]byte{})
	if complaint != "" {
		return errors.New(complaint)
	}
	return err
}

var crioFatalLine = regexp.MustCompile(`level=fatal msg=("(?:[^"\\]|\\.)*")`)

// loadWithCRIO returns CRI-O's complaint about some files, or "" if it has none. It gives CRI-O copies, which the running one cannot see.
func (s *session) loadWithCRIO(ctx context.Context, files map[string][]byte) (complaint string, err error) {
	local, scratch, err := s.root().ScratchDir()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(local)
	// CRI-O wants a file that --config names to exist, even if it is empty.
	err = writeScratchFile(local+s.crioMainConfig(), nil)
	for name, content := range files {
		err = errors.Join(err, writeScratchFile(local+name, content))
	}
	if err != nil {
		return "", err
	}

	ctx, cancel := context.WithTimeout(ctx, crioLoadTimeout)
	defer cancel()
	status, stderr, err := s.runProgram(ctx, s.root(), s.node.Binary, "--config", scratch+s.crioMainConfig(), "--config-dir", scratch+s.node.Config, "config")
	if err != nil || status == 0 {
		return "", err
	}
	stderr = strings.TrimSpace(strings.ReplaceAll(stderr, scratch, ""))
	fatal := crioFatalLine.FindStringSubmatch(stderr)
	if fatal == nil {
		return "", fmt.Errorf("it exited with %d: %s", status, result.Shorten(stderr, 300))
	}
	return strconv.Unquote(fatal[1])
}

func writeScratchFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o600)
}
