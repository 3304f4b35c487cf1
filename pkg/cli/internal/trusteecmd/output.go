package trusteecmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/trustee"
	"github.com/ccruntime/ccruntime/pkg/render"
)

// trusteeFiles are the names under which --output-dir holds the formats.
var trusteeFiles = map[string]string{
	"manifests": "trustee-operator.yaml", "policy-request": "resource-policy-request.json", "values-request": "reference-value-request.json",
	"policy": "resource-policy.rego", "values": "reference-values.json",
}

func (t *trusteeCommand) write(cmd *cobra.Command, trust trustee.Trust) error {
	manifests, manifestsErr := trust.Manifests(t.operator)
	values, valuesErr := trust.Values()
	if err := errors.Join(manifestsErr, valuesErr); err != nil {
		return err
	}
	contents := map[string][]byte{
		"manifests": manifests, "policy-request": trust.PolicyRequest(), "values-request": trust.ValuesRequest(),
		"policy": []byte(trust.Policy()), "values": values,
	}
	t.sayWhatTheBrokerNeeds(cmd, trust)
	if t.outputDir == "" {
		_, err := cmd.OutOrStdout().Write(contents[t.format.Value])
		return err
	}
	var files []render.File
	for _, format := range t.format.Choices {
		files = append(files, render.File{Name: trusteeFiles[format], Data: contents[format]})
	}
	return command.WriteOutputDir(cmd, t.outputDir, files)
}

func (t *trusteeCommand) sayWhatTheBrokerNeeds(cmd *cobra.Command, trust trustee.Trust) {
	// The format is manifests with --output-dir too.
	configuresBroker := t.format.Value == "manifests" && !t.operator.KeepsConfig
	if configuresBroker {
		command.Warn(cmd, trust.ManifestWarnings(t.operator)...)
		cmd.PrintErrf("With the Trustee operator, the broker needs the TLS Secrets %s and %s in the namespace %s.\n",
			t.operator.TLSSecret, t.operator.TokenSecret, t.operator.Namespace)
	}
	if !configuresBroker || t.outputDir != "" {
		cmd.PrintErrln("A broker that you configure yourself needs insecure_header_jwk = false under [attestation_token], " +
			"or anyone can sign a token that passes the policy.")
	}
}
