package cli

import (
	"bytes"
	"cmp"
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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

// --watch reads the cluster when the manager writes a status, within these bounds.
const (
	shortestRefresh = 500 * time.Millisecond
	longestRefresh  = 15 * time.Second
)

var _ = register(newStatusCommand)

type statusCommand struct {
	kube   *kubeFlags
	output *viewFlags
	watch  bool
}

func newStatusCommand() *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show each node's progress, handlers and problems",
		Long: `Show a summary of each CcRuntime, or of the one named, then a row for each node.
Nodes that need attention come first. In a large cluster, like nodes share a row.

The exit code is 0 whatever the state; to wait for one, use kubectl wait.`,
		Example: `  ccruntime status
  ccruntime status kata --watch
  ccruntime status -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: s.completeName,
		RunE:              func(cmd *cobra.Command, args []string) error { return s.run(cmd, strings.Join(args, "")) },
	}
	s.kube, s.output = addKubeFlags(cmd), addViewFlags(cmd)
	cmd.Flags().BoolVarP(&s.watch, "watch", "w", false, "Keep showing changes until interrupted")
	return cmd
}

func (s *statusCommand) completeName(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	var all v1beta1.CcRuntimeList
	var found []cobra.Completion
	if c, err := s.kube.client(); err == nil && len(args) == 0 && c.List(ctx, &all) == nil {
		for _, cr := range all.Items {
			found = append(found, cr.Name)
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}

func (s *statusCommand) run(cmd *cobra.Command, name string) error {
	if err := s.output.validate(); err != nil {
		return err
	}
	cluster, err := s.kube.connect(cmd.Context())
	if err != nil {
		return err
	}
	statuses, err := cluster.statuses(cmd.Context(), name)
	if err != nil {
		return err
	}
	if s.watch {
		return s.follow(cmd, cluster, name, statuses)
	}
	return s.output.print(cmd.OutOrStdout(), statuses, statuses.Text)
}

type noSuchCcRuntimeError struct {
	name   string
	others []string
}

func (e noSuchCcRuntimeError) Error() string {
	return fmt.Sprintf("there is no CcRuntime %q; the cluster has %s", e.name, cmp.Or(strings.Join(e.others, ", "), "none"))
}

// statuses describes the named CcRuntime, or all if the name is empty.
func (c *connection) statuses(ctx context.Context, name string) (view.Statuses, error) {
	statuses := view.Statuses{CcRuntimes: []view.Status{}}
	cluster, err := c.Snapshot(ctx)
	if err != nil {
		return statuses, err
	}
	var others []string
	for i := range cluster.CcRuntimes {
		cr := &cluster.CcRuntimes[i]
		if name != "" && cr.Name != name {
			others = append(others, cr.Name)
			continue
		}
		plan, err := c.next(ctx, cr, cluster)
		if err != nil {
			return statuses, err
		}
		statuses.CcRuntimes = append(statuses.CcRuntimes, view.NewStatus(cr, plan))
	}
	if name != "" && len(statuses.CcRuntimes) == 0 {
		return statuses, noSuchCcRuntimeError{name, others}
	}
	return statuses, nil
}

// follow outlasts an API server that is away: on a single node, the reboot that
// is being watched takes it down.
func (s *statusCommand) follow(cmd *cobra.Command, cluster *connection, name string, statuses view.Statuses) error {
	ctx, cancel := context.WithCancel(cmd.Context())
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
		}
		if !pause(ctx, shortestRefresh, nil) || !pause(ctx, longestRefresh, changed) {
			return nil
		}
		wasAway := trouble != nil
		statuses, trouble = cluster.statuses(ctx, name)
		switch {
		case trouble == nil, ctx.Err() != nil:
		case errors.As(trouble, new(noSuchCcRuntimeError)):
			cmd.PrintErrf("CcRuntime %s is gone.\n", name)
			return nil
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
