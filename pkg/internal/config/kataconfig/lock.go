package kataconfig

import (
	"encoding/base64"
	"slices"
	"strings"
)

// A locked guest refuses every request until it has initdata, whose policy then takes over. Two words on its kernel
// command line, which is measured, have systemd write a policy with no rules, and have Kata's agent start with that one.
// They need systemd 254 or later as the guest's init, which Kata's images have and its initrds do not.

const (
	emptyPolicy    = "package agent_policy\n"
	policyVariable = "systemd.setenv=KATA_AGENT_POLICY_FILE="
	credentialName = "deny.rego"
	credentialPath = "credentials/@system/" + credentialName
	plainPath      = "/run/" + credentialPath
	// pathThroughExtension is the same file. It exists only once the extension with the programs that check initdata is mounted.
	pathThroughExtension = "/run/kata-extensions/" + attestationExtension + "/etc/../../../" + credentialPath
	attestationExtension = "coco"
)

var emptyPolicyWord = "systemd.set_credential_binary=" + credentialName + ":" + base64.StdEncoding.EncodeToString([]byte(emptyPolicy))

// lockWords is empty for a guest that boots an initrd.
func (s settings) lockWords() []string {
	switch {
	case text(s.Image) == "":
		return nil
	case slices.ContainsFunc(s.Extensions, func(e Extension) bool { return e.Name == attestationExtension }):
		return []string{emptyPolicyWord, policyVariable + pathThroughExtension}
	}
	return []string{emptyPolicyWord, policyVariable + plainPath}
}

// IsLocked reports whether a guest with a kernel command line refuses every request until it has initdata.
func IsLocked(commandLine string) bool {
	relevant := slices.DeleteFunc(SplitCommandLine(commandLine), func(word string) bool {
		return !strings.Contains(word, credentialName) && !strings.Contains(word, "KATA_AGENT_") && !strings.Contains(word, "agent.config_file")
	})
	return slices.Equal(relevant, []string{emptyPolicyWord, policyVariable + plainPath}) ||
		slices.Equal(relevant, []string{emptyPolicyWord, policyVariable + pathThroughExtension})
}
