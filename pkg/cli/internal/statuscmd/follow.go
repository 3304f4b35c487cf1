package statuscmd

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/cli/internal/kube"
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
func (s *statusCommand) keepShowing(cmd *cobra.Command, cluster *kube.Connection, name string, statuses view.Statuses) error {
	switch err := s.follow(cmd.Context(), cmd, cluster, name, statuses); {
	case errors.Is(err, errGone):
		cmd.PrintErrf("CcRuntime %s is gone.\n", name)
	case !errors.Is(err, errStopped):
		return err
	}
	return nil
}

// await serves --wait.
func (s *statusCommand) await(cmd *cobra.Command, cluster *kube.Connection, name string, statuses view.Statuses) error {
	ctx := cmd.Context()
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	return s.follow(ctx, cmd, cluster, name, statuses)
}

// follow outlasts an API server that is away: on a single node, the reboot that
// is being watched takes it down.
func (s *statusCommand) follow(ctx context.Context, cmd *cobra.Command, cluster *kube.Connection, name string, statuses view.Statuses) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan struct{}, 1)
	go signalChanges(ctx, cluster.Client, changed)
	out := cmd.OutOrStdout()
	screen := &view.Screen{Out: out, Style: s.output.Style(out), JSON: s.output.JSON(), Terminal: command.IsTerminal(out)}
	var trouble error
	for {
		if trouble == nil {
			if err := screen.Show(statuses); err != nil {
				return err
			}
			if over, err := statuses.Outcome(); s.wait && over {
				return err
			}
		}
		if !pause(ctx, shortestRefresh, nil) || !pause(ctx, longestRefresh, changed) {
			return errStopped
		}
		wasAway := trouble != nil
		statuses, trouble = cluster.Statuses(ctx, name)
		switch {
		case trouble == nil, ctx.Err() != nil:
		case errors.As(trouble, new(kube.NoSuchCcRuntimeError)):
			return errGone
		case apierrors.IsUnauthorized(trouble):
			return trouble
		case !wasAway:
			first, _, _ := strings.Cut(trouble.Error(), "\n")
			cmd.PrintErrf("warning: %s; still trying\n", first)
			screen.Forget()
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

// signalChanges tells of each change to a CcRuntime until ctx ends. It drops its errors: the read that follows meets and reports them.
func signalChanges(ctx context.Context, c client.WithWatch, changed chan<- struct{}) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		events, err := c.Watch(ctx, &v1beta1.CcRuntimeList{})
		if err != nil {
			return
		}
		for range events.ResultChan() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}, 2*time.Second)
}
