package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/internal/text/phrase"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/secretarg"
)

const giveTheFileName = "give the name of the file that holds it, or pipe it in and give -"

// fileVariables hold the names of files with credentials, and so are as easy to get wrong as a flag.
var fileVariables = []string{"KUBECONFIG", "REGISTRY_AUTH_FILE", "DOCKER_CONFIG"}

// refuseKeys runs before the arguments are parsed, so that no command takes a key for a name.
func refuseKeys(args []string) error {
	if slices.ContainsFunc(args, secretarg.IsKey) {
		return errors.New("an argument is the text of a key or a certificate, and is not shown: " + giveTheFileName)
	}
	return nil
}

// printError is the one place that prints a command's error.
func printError(root *cobra.Command, err error, args []string) {
	given := slices.Clone(args)
	for _, variable := range fileVariables {
		given = append(given, os.Getenv(variable))
	}
	message, hasHidden := secretarg.Hide(strings.TrimSpace(err.Error()), given)
	root.PrintErrln("error:", phrase.Escaped(message))
	if hasHidden {
		root.PrintErrln("What is hidden looks like a secret. If it is one, " + giveTheFileName + ".")
	}
}
