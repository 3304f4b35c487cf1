package initdata

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata/agentpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/text/spelling"
)

// Findings are what is wrong with a document. With a fault, no guest should get it.
type Findings struct{ Faults, Warnings []string }

func (f *Findings) fault(format string, args ...any) {
	f.Faults = append(f.Faults, fmt.Sprintf(format, args...))
}

func (f *Findings) warn(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

// Check finds credentials, and the mistakes that a guest would meet in silence. It quotes no value.
func (d Document) Check() (f Findings) {
	f.checkCredentials(d)
	for _, name := range slices.Sorted(maps.Keys(d.Files)) {
		if nearest, isSlip := spelling.Nearest(name, []string{attesterFile, hubFile, policyFile}); isSlip && nearest != name {
			f.warn("Kata's agent ignores %.40q: did you mean %q?", name, nearest)
		}
	}
	var attester attesterSettings
	var hub hubSettings
	wantsNoBroker := d.hub().KBC.Name == noBroker && d.Files[attesterFile] == ""
	attesterIsRead := !wantsNoBroker && read(&f, d, attesterFile, &attester)
	hubIsRead := read(&f, d, hubFile, &hub)
	if hubIsRead {
		f.checkHub(hub)
	}
	if attesterIsRead && hubIsRead && hub.KBC.Name == "cc_kbc" {
		f.checkSameBroker(attester, hub)
	}
	f.checkPolicy(d)
	return f
}

// read reports whether the document has a file that is fit for further checks.
func read[Settings any](f *Findings, d Document, name string, into *Settings) bool {
	text, present := d.Files[name]
	if !present {
		f.warn("there is no %q, so a guest gets no secret unless its kernel command line names the key broker", name)
		return false
	}
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, key := range unknown.Errors {
			f.warn("%s: a guest ignores the key %.80q: check its spelling and its table", name, strings.Join(key.Key(), "."))
		}
	} else if err != nil {
		f.fault("%s would keep the guest from starting: %s", name, tomlProblem(err))
		return false
	}
	return true
}

func (f *Findings) checkHub(hub hubSettings) {
	if hub.KBC.Name == "" {
		f.fault(`%s would keep the guest from starting: add name = "cc_kbc" under [kbc]`, hubFile)
	}
	if strings.HasPrefix(hub.KBC.URL, "http://") {
		f.warn("the key broker's URL is plain HTTP, so the host can pose as the broker and give the guest false secrets: use HTTPS beyond a trial")
	}
	if hub.SkipVerification {
		f.warn("%s turns off the check of sealed secrets' signatures, so the host can swap one secret for another", hubFile)
	}
	if len(hub.Credentials) > 0 {
		f.warn("%s has [[credentials]], so no pod starts while the key broker refuses or is away", hubFile)
	}
}

// checkSameBroker holds the two files together: one program attests, and the other fetches with its token.
func (f *Findings) checkSameBroker(attester attesterSettings, hub hubSettings) {
	broker := attester.Tokens.KBS
	switch {
	case broker.URL == "":
		f.fault("%s names no key broker, so the guest gets no token: add url under [token_configs.kbs]", attesterFile)
	case hub.KBC.URL == "":
		f.fault("%s names no key broker, so the guest gets no secret: add url under [kbc]", hubFile)
	case strings.TrimRight(broker.URL, "/") != strings.TrimRight(hub.KBC.URL, "/"):
		f.warn("%s and %s name different key brokers, so the second must trust the tokens of the first", attesterFile, hubFile)
	case (broker.Cert == "") != (hub.KBC.Cert == ""):
		f.warn("only one of %s and %s has the key broker's CA, and both connect to it: give it as cert in the first, and as kbs_cert in the second",
			attesterFile, hubFile)
	}
}

func (f *Findings) checkPolicy(d Document) {
	if policy, present := d.Files[policyFile]; present && !policyPackage.MatchString(policy) {
		f.fault("%s would refuse every request: start it with the line `package agent_policy`", policyFile)
	} else if d.allowsByDefault(agentpolicy.Exec) {
		f.warn("the agent policy allows exec, so whoever can exec into a pod can read its secrets: use it only for debugging")
	} else if d.allowsByDefault(agentpolicy.SetPolicy) {
		f.warn("the agent policy allows %s, by which the host can replace it: set that to false", agentpolicy.SetPolicy)
	}
	if why := d.WhyNoPodStarts(); why != "" {
		f.warn("%s", why)
	}
}
