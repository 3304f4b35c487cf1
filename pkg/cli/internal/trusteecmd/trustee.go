// Package trusteecmd is `ccruntime trustee`.
package trusteecmd

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ccruntime/ccruntime/pkg/cli/internal/command"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/measure"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/trustee"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/trustfile"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/initdatafile"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/mirror"
)

type trusteeCommand struct {
	files, resources, grants, digestFiles, snpLevels, tdxValues []string
	outputDir, expires                                          string
	trial                                                       bool
	waivers                                                     trustee.Waivers
	operator                                                    trustee.Operator
	gpus                                                        int
	registry                                                    mirror.Options
	format                                                      *command.FormatFlag
}

// New returns the command.
func New() *cobra.Command {
	var t trusteeCommand
	cmd := &cobra.Command{
		Use:   "trustee -f FILE [--grant FILE=PATH | --resource PATH]",
		Short: "Write a key broker's reference values and resource policy",
		Long: `Write the reference values and the resource policy for a Trustee key broker. The policy
gives a resource only to a guest whose evidence is affirmed, whose initdata is that of a FILE,
and which asks for a listed path. It needs no cluster, and sends nothing to the broker.

FILE is a trust file, or a directory of them, from which the values are computed. Or it is whatever
` + "`ccruntime initdata`" + ` reads, and flags give the grants and the values: for an upgrade, the old and the new.
The output replaces the broker's whole policy, so name all that it is to allow.

Except in a trial, it refuses to give a resource to initdata under which any container may run,
such as a class's own. It also refuses Kata releases with published holes, and debug settings.

Formats:
  manifests       a Restricted TrusteeConfig and its ConfigMaps, for the Trustee operator
  policy-request  the body of POST /kbs/v0/resource-policy
  values-request  the body of POST /kbs/v0/reference-value
  policy, values  the Rego and the reference values, to read`,
		Example: `  # For the Trustee operator, which takes no push
  ccruntime trustee -f trust.yaml | oc apply -f -

  # For a trial with kata-qemu-coco-dev, in every format
  ccruntime trustee -f ccruntime.yaml --resource default/app/key --trial --output-dir trustee`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return t.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&t.files, "filename", "f", nil, "a trust `file`, or one with a CcRuntime or other initdata whose guests get every --resource; may be repeated")
	flags.StringSliceVar(&t.resources, "resource", nil, "a `REPOSITORY/TYPE/TAG` that those guests may fetch; may be repeated")
	flags.StringArrayVar(&t.grants, "grant", nil, "`FILE=PATH[,PATH]` gives resources only to the workload with that initdata; may be repeated")
	flags.StringArrayVar(&t.digestFiles, "snp-digests", nil, "a `file` with the output of ccruntime measure; may be repeated")
	flags.StringArrayVar(&t.snpLevels, "snp-tcb", nil, "a host's firmware levels, as `bootloader=N,tee=N,snp=N,microcode=N`; may be repeated")
	flags.StringArrayVar(&t.tdxValues, "tdx", nil, "a trusted guest's `mr_td=HEX,rtmr_1=HEX,rtmr_2=HEX,xfam=HEX`; may be repeated")
	flags.BoolVar(&t.trial, "trial", false, "accept only sample evidence, which anyone can forge (default where no class has a TEE)")
	flags.IntVar(&t.gpus, "require-gpus", 0, "give the listed resources only to guests that show this many GPUs")
	addWaiverFlags(cmd, &t.waivers)
	command.AddRegistryFlags(cmd, &t.registry)
	flags.StringVar(&t.outputDir, "output-dir", "", "write every format into this directory")
	flags.StringVarP(&t.operator.Namespace, "namespace", "n", "trustee-operator-system", "the Trustee operator's namespace")
	flags.StringVar(&t.operator.Config, "trustee-config", "trusteeconfig", "the name of its TrusteeConfig")
	flags.StringVar(&t.operator.TLSSecret, "tls-secret", "trustee-tls-cert", "the TLS Secret with which that broker serves HTTPS")
	flags.StringVar(&t.operator.TokenSecret, "token-secret", "trustee-token-cert", "the TLS Secret, with a P-256 key, with which it signs tokens")
	flags.BoolVar(&t.operator.KeepsConfig, "keep-broker-config", false, "leave out the TrusteeConfig and kbs-config.toml; yours must then verify tokens")
	flags.StringVar(&t.expires, "expires", "", "the `YYYY-MM-DD` on which the manifests' reference values expire (default: in 12 months)")
	t.format = command.AddFormatFlag(cmd, "manifests", "policy-request", "values-request", "policy", "values")
	cmd.MarkFlagsOneRequired("filename", "grant")
	cmd.MarkFlagsMutuallyExclusive("output", "output-dir")
	cmd.AddCommand(newInit(), newPush())
	return cmd
}

func addWaiverFlags(cmd *cobra.Command, waivers *trustee.Waivers) {
	flags := cmd.Flags()
	flags.BoolVar(&waivers.AnyWorkload, "any-workload", false, "give resources to initdata under which any container may run, and so to the cluster's admin")
	flags.BoolVar(&waivers.VulnerableKata, "allow-vulnerable-kata", false, "trust a release of Kata in which the host can get around the guest's policy")
	flags.BoolVar(&waivers.DebugGuests, "allow-debug-guests", false, "trust guests whose debug settings open them to the host")
}

// parseGrant leaves the grant's file unread, and its name in Source.
func parseGrant(text string) (grant trustee.Grant, err error) {
	at := strings.LastIndex(text, "=")
	if at <= 0 {
		return grant, fmt.Errorf("%q is not FILE=REPOSITORY/TYPE/TAG", text)
	}
	for path := range strings.SplitSeq(text[at+1:], ",") {
		resource, err := kbs.ParseResource(path)
		if err != nil {
			return grant, err
		}
		grant.Resources = append(grant.Resources, resource)
	}
	grant.Source = text[:at]
	return grant, nil
}

func (t *trusteeCommand) parseFlags() (trust trustee.Trust, err error) {
	resources, resourcesErr := command.ParseEach("resource", t.resources, kbs.ParseResource)
	grants, grantsErr := command.ParseEach("grant", t.grants, parseGrant)
	levels, levelsErr := command.ParseEach("snp-tcb", t.snpLevels, trustee.ParseSNPLevel)
	tdx, tdxErr := command.ParseEach("tdx", t.tdxValues, trustee.ParseTDXValues)
	trust = trustee.Trust{SNPLevels: levels, TDX: tdx, Trial: t.trial, Waivers: t.waivers}
	for _, file := range t.files {
		trust.Grants = append(trust.Grants, trustee.Grant{Source: file, Resources: resources})
	}
	trust.Grants = append(trust.Grants, grants...)
	for i, grant := range trust.Grants {
		if len(grant.Resources) > 0 {
			trust.Grants[i].GPUs = t.gpus
		}
	}
	if len(t.files) == 0 && len(resources) > 0 {
		err = command.UsageError(errors.New("--resource needs -f; a workload gets only those of its --grant"))
	}
	return trust, errors.Join(err, resourcesErr, grantsErr, levelsErr, tdxErr, t.parseOperator())
}

func (t *trusteeCommand) parseOperator() (err error) {
	t.operator.Expires = time.Now().AddDate(1, 0, 0).Truncate(24 * time.Hour)
	if t.expires != "" {
		t.operator.Expires, err = time.Parse(time.DateOnly, t.expires)
		if err != nil || t.operator.Expires.Before(time.Now()) {
			return command.UsageError(fmt.Errorf("--expires: %q is not a future date, written as YYYY-MM-DD", t.expires))
		}
	}
	return errors.Join(
		command.CheckName("--namespace", t.operator.Namespace, validation.IsDNS1123Label),
		command.CheckName("--trustee-config", t.operator.Config, validation.IsDNS1123Subdomain),
		command.CheckName("--tls-secret", t.operator.TLSSecret, validation.IsDNS1123Subdomain),
		command.CheckName("--token-secret", t.operator.TokenSecret, validation.IsDNS1123Subdomain))
}

func (t *trusteeCommand) run(cmd *cobra.Command) error {
	trust, err := t.parseFlags()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(t.files, trustfile.Is) {
		return t.runOnTrustFiles(cmd)
	}
	for i, grant := range trust.Grants {
		// The grants of -f come first, and are for the CcRuntime in their file. The others are for its workload.
		read := initdatafile.Read
		if i >= len(t.files) {
			read = initdatafile.ReadWorkload
		}
		trust.Grants[i], err = loadGrant(cmd, grant, read)
		if err != nil {
			return err
		}
	}
	for _, file := range t.digestFiles {
		report, err := command.LoadText(cmd, file, measure.ReadReport)
		if err != nil {
			return err
		}
		trust.AddReport(command.InputName(file), report, nil)
	}
	if trust, err = complete(cmd, trust); err != nil {
		return err
	}
	return t.write(cmd, trust)
}

func (t *trusteeCommand) runOnTrustFiles(cmd *cobra.Command) error {
	if len(slices.Concat(t.resources, t.grants, t.digestFiles, t.snpLevels, t.tdxValues)) > 0 || t.trial || t.gpus != 0 {
		return command.UsageError(errors.New("a trust file takes the place of --resource, --grant, --snp-digests, --snp-tcb, --tdx, --trial and --require-gpus"))
	}
	files, err := trustfile.Read(t.files)
	if err != nil {
		return err
	}
	trust, err := computeTrust(cmd, files, t.waivers, t.registry)
	if err != nil {
		return err
	}
	t.operator.PublicResources = trustfile.PublicContents(trust)
	return t.write(cmd, trust)
}

func computeTrust(cmd *cobra.Command, files trustfile.Set, waivers trustee.Waivers, options mirror.Options) (trustee.Trust, error) {
	registry, err := command.NewRegistry(cmd, options)
	if err != nil {
		return trustee.Trust{}, err
	}
	trust, warnings, err := files.Trust(cmd.Context(), registry)
	if err != nil {
		return trustee.Trust{}, err
	}
	command.Warn(cmd, warnings...)
	trust.Waivers = waivers
	return complete(cmd, trust)
}

func complete(cmd *cobra.Command, trust trustee.Trust) (trustee.Trust, error) {
	trust, warnings, err := trust.Complete()
	command.Warn(cmd, warnings...)
	return trust, err
}

// loadGrant fills in a grant from the file that its Source names.
func loadGrant(cmd *cobra.Command, grant trustee.Grant, read func([]byte) (initdatafile.Source, error)) (trustee.Grant, error) {
	source, err := command.LoadInitData(cmd, grant.Source, read)
	if errors.Is(err, initdatafile.ErrNoAnnotation) {
		return grant, fmt.Errorf("%w.\n  %s", err, trustee.OwnPolicyAdvice)
	}
	if err := errors.Join(err, command.InitDataFaults(grant.Source, source)); err != nil {
		return grant, err
	}
	grant.Source = filepath.Base(command.InputName(grant.Source))
	grant.InitData, grant.Runtime, grant.Config = source.Document, source.Runtime, source.Config
	return grant, nil
}
