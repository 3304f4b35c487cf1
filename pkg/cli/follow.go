package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

// --watch and --wait read the cluster when the manager writes a status, within these bounds.
const (
	shortestRefresh = 500 * time.Millisecond
	longestRefresh  = 15 * time.Second
)

var (
	errGone    = errors.New("the CcRuntime was deleted before it was Ready")
	errStopped = errors.New("stopped waiting before the rollout ended; the rollout goes on")
)

// keepShowing serves --watch, for which every end is a good one.
func (s *statusCommand) keepShowing(cmd *cobra.Command, cluster *connection, name string, statuses view.Statuses) error {
	switch err := s.follow(cmd.Context(), cmd, cluster, name, statuses); {
	case errors.Is(err, errGone):
		cmd.PrintErrf("CcRuntime %s is gone.\n", name)
	case !errors.Is(err, errStopped):
		return err
	}
	return nil
}

// await serves --wait.
func (s *statusCommand) await(cmd *cobra.Command, cluster *connection, name string, statuses view.Statuses) error {
	ctx := cmd.Context()
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	return s.follow(ctx, cmd, cluster, name, statuses)
}

// outcome reports whether --wait is over. If so, an error says why not all is Ready.
func outcome(statuses view.Statuses) (over bool, err error) {
	if len(statuses.CcRuntimes) == 0 {
		return true, errors.New("the cluster has no CcRuntime to wait for; apply one first")
	}
	over = true
	for _, status := range statuses.CcRuntimes {
		if status.Observed && status.Stalled {
			return true, fmt.Errorf("CcRuntime %s is Stalled (%s): %s", status.Name, status.Reason, status.Message)
		}
		over = over && status.Ready == metav1.ConditionTrue
	}
	return over, nil
}

// follow outlasts an API server that is away: on a single node, the reboot that
// is being watched takes it down.
func (s *statusCommand) follow(ctx context.Context, cmd *cobra.Command, cluster *connection, name string, statuses view.Statuses) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan struct{}, 1)
	go signalChanges(ctx, cluster.client, changed)
	screen := &statusScreen{out: cmd.OutOrStdout(), output: s.output}
	var trouble error
	for {
		if trouble == nil {
			if err := screen.show(statuses); err != nil {
				return err
			}
			if over, err := outcome(statuses); s.wait && over {
				return err
			}
		}
		if !pause(ctx, shortestRefresh, nil) || !pause(ctx, longestRefresh, changed) {
			return errStopped
		}
		wasAway := trouble != nil
		statuses, trouble = cluster.statuses(ctx, name)
		switch {
		case trouble == nil, ctx.Err() != nil:
		case errors.As(trouble, new(noSuchCcRuntimeError)):
			return errGone
		case apierrors.IsUnauthorized(trouble):
			return trouble
		case !wasAway:
			first, _, _ := strings.Cut(trouble.Error(), "\n")
			cmd.PrintErrf("warning: %s; still trying\n", first)
			screen.last = nil
		}
	}
}

// pause waits for the time or the signal, and returns false once ctx has ended.
func pause(ctx context.Context, most time.Duration, signal <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-signal:
	case <-time.After(most):
	}
	return ctx.Err() == nil
}

// signalChanges drops its errors: the read that follows meets and reports them.
func signalChanges(ctx context.Context, c client.WithWatch, changed chan<- struct{}) {
	for {
		if events, err := c.Watch(ctx, &v1beta1.CcRuntimeList{}); err == nil {
			for range events.ResultChan() {
				select {
				case changed <- struct{}{}:
				default:
				}
			}
		}
		if !pause(ctx, 2*time.Second, nil) {
			return
		}
	}
}

// statusScreen redraws a terminal, and appends to anything else.
type statusScreen struct {
	out    io.Writer
	output *viewFlags
	last   []byte
}

func (s *statusScreen) show(statuses view.Statuses) error {
	frame := []byte(statuses.Text(s.output.style(s.out)))
	if s.output.json() {
		var err error
		if frame, err = json.Marshal(statuses); err != nil {
			return err
		}
	}
	if bytes.Equal(frame, s.last) {
		return nil
	}
	s.last = frame
	clock := time.Now().Format(time.TimeOnly)
	switch {
	case s.output.json():
		frame = slices.Concat(frame, []byte("\n"))
	case isTerminal(s.out):
		const clearScreen = "\x1b[H\x1b[2J"
		frame = fmt.Appendf(nil, "%s%s\nLast change at %s. Ctrl-C ends.\n", clearScreen, frame, clock)
	default:
		frame = fmt.Appendf(nil, "--- %s\n%s\n", clock, frame)
	}
	_, err := s.out.Write(frame)
	return err
}
