// Package trustee writes what a Trustee key broker needs in order to give secrets to our guests
// and to no others: reference values, and a resource policy. It follows Trustee 0.21.
package trustee

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/secrets/measure"
	"github.com/ccruntime/ccruntime/pkg/internal/spec/resolve"
)

// Grant gives the guests that have one initdata some resources.
type Grant struct {
	// Source names where the initdata came from.
	Source    string
	InitData  initdata.Document
	Resources []kbs.Resource
	// GPUs is how many a guest must show.
	GPUs int
	// Runtime and its Config are nil unless the source holds a CcRuntime.
	Runtime *resolve.Resolved
	Config  *v1beta1.InstallConfig
}

// Measurement says what a file's launch digests were made from. A field is empty if the file does not say.
type Measurement struct{ Source, Payload, CommandLine string }

// Trust is all that a key broker is to accept.
type Trust struct {
	Grants []Grant
	// SNPDigests are launch digests. A guest needs one of them, and one of the SNPLevels.
	SNPDigests   []string
	SNPLevels    []SNPLevel
	Measurements []Measurement
	TDX          []TDXValues
	// Trial accepts the sample evidence of kata-qemu-coco-dev, which anyone can make, and no other.
	Trial   bool
	Waivers Waivers
	// IsComputed is true if trust files gave all this, so that every reference value has its Measurement.
	IsComputed bool
	// Files are the names of those trust files.
	Files []string
	// ImagePolicies are those of the guests that are at hand, so that their keys can be granted.
	ImagePolicies map[kbs.Resource][]byte
}

// AddReport accepts a guest's values. Those of TDX count with each XFAM.
func (t *Trust) AddReport(source string, report measure.Report, xfams []string) {
	t.Measurements = append(t.Measurements, Measurement{source, report.Payload, report.CommandLine})
	for _, digest := range report.Digests {
		t.SNPDigests = append(t.SNPDigests, digest.Digest)
	}
	for _, rtmr2 := range report.AllRTMR2() {
		for _, xfam := range xfams {
			t.TDX = append(t.TDX, TDXValues{report.MRTD, report.RTMR1, rtmr2, xfam})
		}
	}
}

// Granted lists each resource that some guest may fetch.
func (t Trust) Granted() (resources []kbs.Resource) {
	for _, grant := range t.Grants {
		resources = append(resources, grant.Resources...)
	}
	return slices.Compact(slices.Sorted(slices.Values(resources)))
}

// Broker is the one that all the guests use. While its CA is being replaced, it has both.
func (t Trust) Broker() (kbs.Broker, error) {
	first := t.Grants[0]
	broker := kbs.Broker{URL: first.InitData.Broker().URL}
	for _, grant := range t.Grants {
		own := grant.InitData.Broker()
		if own.URL != broker.URL {
			return kbs.Broker{}, fmt.Errorf("%s uses the key broker %s, and %s uses %s: run `ccruntime protect` again, or give each broker its own trust files",
				first.Source, broker.URL, grant.Source, own.URL)
		}
		broker.CAs += own.CAs
	}
	return broker, nil
}

// Complete adds the resources that the guests and their canaries need, and decides whether this is a trial.
// It refuses a Trust under which no guest could get a secret or a stranger could, and warns of a class that could get none.
func (t Trust) Complete() (complete Trust, warnings []string, err error) {
	hasValues := len(t.SNPDigests)+len(t.SNPLevels)+len(t.TDX) > 0
	t.Trial = t.Trial || !hasValues && !slices.ContainsFunc(t.Grants, Grant.mayHaveTEE)
	if err := t.checkValues(hasValues); err != nil {
		return Trust{}, nil, err
	}
	warnings, err = t.checkRisks()
	if err != nil {
		return Trust{}, nil, err
	}
	var grants []Grant
	for _, grant := range t.Grants {
		resources, withheld := t.allResources(grant)
		warnings = slices.Concat(warnings, withheld, t.classWarnings(grant))
		if len(resources) > 0 {
			grant.Resources = resources
			grants = append(grants, grant)
		}
	}
	if len(grants) == 0 {
		return Trust{}, nil, errors.New("the guests could fetch nothing: list each workload's resources in trust.yaml or with --grant, or for a trial with --resource")
	}
	t.Grants = grants
	if t.Trial {
		warnings = append(warnings, "this policy is for trials only: "+
			"anyone who can reach the key broker can forge the evidence that it accepts, so store no real secret there")
	}
	return t, warnings, nil
}

// mayHaveTEE is false only of a CcRuntime whose confidential classes all run without one.
func (g Grant) mayHaveTEE() bool {
	if g.Runtime == nil {
		return true
	}
	has := func(holds func(resolve.Class) bool) bool { return slices.ContainsFunc(g.Runtime.Classes, holds) }
	return has(func(c resolve.Class) bool { return c.Shim.TEE != "" }) || !has(func(c resolve.Class) bool { return c.Shim.IsConfidential() })
}

func (t Trust) checkValues(hasValues bool) error {
	switch {
	case t.Trial && hasValues:
		return errors.New("a trial policy gives its secrets to anyone, so it cannot share a key broker with real guests: " +
			"leave out --trial, or the reference values")
	case !t.Trial && !hasValues:
		return errors.New("no guest would be trusted: give --snp-digests and --snp-tcb for SEV-SNP, --tdx for TDX, or --trial for kata-qemu-coco-dev")
	case len(t.SNPDigests) > 0 && len(t.SNPLevels) == 0:
		return errors.New("--snp-digests needs --snp-tcb, the hosts' firmware levels, which `snphost show tcb` prints on a host that you trust")
	case len(t.SNPDigests) == 0 && len(t.SNPLevels) > 0:
		return errors.New("--snp-tcb needs --snp-digests, the output of `ccruntime measure`")
	}
	return nil
}

func (t Trust) classWarnings(grant Grant) (warnings []string) {
	if grant.Runtime == nil {
		return nil
	}
	for _, class := range grant.Runtime.Classes {
		var cause string
		switch tee := class.Shim.TEE; {
		case !class.Shim.NeedsKVM() && !t.Trial:
			cause = "a peer pod's evidence comes from its cloud, and this policy, which replaces the broker's, has no rule for that"
		case !class.Shim.IsConfidential(), t.Trial && tee == "":
		case t.Trial:
			cause = "a trial policy accepts only sample evidence"
		case tee == "":
			cause = "it has no TEE; use --trial, on a key broker of its own"
		case t.IsComputed && measure.CanMeasure(class.Shim) && !t.hasMeasured(grant, class.Name):
			cause = "it is not among the runtime's classes in the trust file"
		case tee == result.SNP && len(t.SNPDigests) == 0:
			cause = "there is no --snp-digests"
		case tee == result.TDX && len(t.TDX) == 0:
			cause = "there is no --tdx"
		case tee != result.SNP && tee != result.TDX:
			cause = "its evidence does not bind the initdata's digest"
		}
		if cause != "" {
			warnings = append(warnings, fmt.Sprintf("%s: pods of %s get no secrets, because %s", grant.Source, class.Name, cause))
		} else if class.Shim.NeedsGPU() && class.Shim.IsConfidential() {
			warnings = append(warnings, fmt.Sprintf("%s: pods of %s get secrets only from a broker that has NVIDIA's remote verifier: "+
				`set type = "Remote" under [attestation_service.verifier_config.nvidia_verifier]. `+
				"A guest with no GPU passes too, unless you pass --require-gpus, or set gpus in trust.yaml", grant.Source, class.Name))
		}
	}
	return warnings
}

// MeasurementOf names the Measurement of a class of the grant's CcRuntime.
func (g Grant) MeasurementOf(class string) string { return g.Source + ": " + class }

func (t Trust) hasMeasured(grant Grant, class string) bool {
	return slices.ContainsFunc(t.Measurements, func(m Measurement) bool { return m.Source == grant.MeasurementOf(class) })
}

// keyValues reads a=1,b=2. It wants each of the names once, and no other.
func keyValues(text string, names ...string) (map[string]string, error) {
	values, form := map[string]string{}, strings.Join(names, "=VALUE,")+"=VALUE"
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !slices.Contains(names, name) || values[name] != "" {
			return nil, fmt.Errorf("%.40q is unknown, or given twice: write %s", name, form)
		}
		values[name] = value
	}
	for _, name := range names {
		if values[name] == "" {
			return nil, fmt.Errorf("%s is missing: write %s", name, form)
		}
	}
	return values, nil
}
