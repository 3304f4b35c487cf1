package command

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

// ViewFlags say how plan and status print.
type ViewFlags struct {
	format string
	all    bool
}

// AddViewFlags gives a command -o and --all.
func AddViewFlags(cmd *cobra.Command) *ViewFlags {
	v := &ViewFlags{}
	cmd.Flags().StringVarP(&v.format, "output", "o", "text", "The output's format: text or json")
	cmd.Flags().BoolVar(&v.all, "all", false, "List every node, however many there are")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]cobra.Completion{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
	return v
}

// JSON reports whether the user asked for JSON.
func (v *ViewFlags) JSON() bool { return v.format == "json" }

// Validate refuses an unknown format.
func (v *ViewFlags) Validate() error {
	if v.format != "text" && !v.JSON() {
		return UsageError(fmt.Errorf("--output must be text or json, not %q", v.format))
	}
	return nil
}

// Style is how text for out should look.
func (v *ViewFlags) Style(out io.Writer) view.Style {
	return view.Style{All: v.all, Colour: IsTerminal(out) && os.Getenv("NO_COLOR") == ""}
}

// Print writes the value as JSON, or else its text.
func (v *ViewFlags) Print(out io.Writer, value any, text func(view.Style) string) error {
	if !v.JSON() {
		_, err := io.WriteString(out, text(v.Style(out)))
		return err
	}
	return PrintJSON(out, value)
}

// IsTerminal is true of a terminal that understands escape sequences.
func IsTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
