package nodecli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/node/guestprobe"
)

// exitCode ends the program with a code of its own, and prints nothing more.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

func newProbeCommand() *cobra.Command {
	var path, resultFile string
	var broker kbs.Broker
	guest := guestprobe.Own
	cmd := &cobra.Command{
		Use: "probe", Short: "Inside a guest, report its kernel command line and try to fetch a resource", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			resource, err := kbs.ParseResource(path)
			if err != nil && path != "" {
				return fmt.Errorf("--resource: %w", err)
			}
			report, code := guest.Probe(cmd.Context(), broker, resource)
			// Neither write may change the exit code: a guest that shares no files with its host may have no such file.
			if resultFile != "" {
				_ = os.WriteFile(resultFile, report.Encode(), 0o644)
			}
			_, _ = cmd.OutOrStdout().Write(report.Encode())
			if code != 0 {
				return exitCode(code)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "resource", "", "the key broker's resource to fetch, as `REPOSITORY/TYPE/TAG`; it is never printed")
	cmd.Flags().StringVar(&broker.URL, "broker", "", "the key broker's `URL`, to connect to if the resource does not come")
	cmd.Flags().StringVar(&broker.CAs, "broker-ca", "", "its CAs, as `PEM`")
	cmd.Flags().StringVar(&guest.ExpectedLine, "command-line", "", "exit with 5 unless the kernel command line has this `FINGERPRINT`")
	cmd.Flags().StringVar(&resultFile, "result-file", "", "also write the report to `FILE`")
	return cmd
}
