package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
)

// viewFlags say how plan and status print.
type viewFlags struct {
	format string
	all    bool
}

func addViewFlags(cmd *cobra.Command) *viewFlags {
	v := &viewFlags{}
	cmd.Flags().StringVarP(&v.format, "output", "o", "text", "The output's format: text or json")
	cmd.Flags().BoolVar(&v.all, "all", false, "List every node, however many there are")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]cobra.Completion{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
	return v
}

func (v *viewFlags) json() bool { return v.format == "json" }

func (v *viewFlags) validate() error {
	if v.format != "text" && !v.json() {
		return usageError{fmt.Errorf("--output must be text or json, not %q", v.format)}
	}
	return nil
}

func (v *viewFlags) style(out io.Writer) view.Style {
	return view.Style{All: v.all, Colour: isTerminal(out) && os.Getenv("NO_COLOR") == ""}
}

func (v *viewFlags) print(out io.Writer, value any, text func(view.Style) string) error {
	if !v.json() {
		_, err := io.WriteString(out, text(v.style(out)))
		return err
	}
	return printJSON(out, value)
}

// isTerminal is true of a terminal that understands escape sequences.
func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
