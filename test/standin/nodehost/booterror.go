package nodehost

import (
	"cmp"
	"encoding/json"
	"strings"
)

// This file writes and reads the boot script's failure file.

const beforeReason, beforeMessage = "version: 2\nreason: ", "\nmessage: "

// PullFailure is the file of a boot script that could not pull an image.
func PullFailure(image, cause string) string {
	return beforeReason + "PullFailed" + beforeMessage + "cannot pull " + image + ": " + cause
}

// InstallerFailure is the file of a boot script whose installer failed with this output.
func InstallerFailure(output []byte) string {
	var result Result
	if json.Unmarshal(output, &result) != nil {
		result = Result{Reason: "HostError", Message: string(output)}
	}
	return beforeReason + result.Reason + beforeMessage + "cannot install Kata: error: " + result.Message
}

// notInstalled is verify's result on a node with this file, which may be empty.
func notInstalled(bootError string) Result {
	reason, message, _ := strings.Cut(strings.TrimPrefix(bootError, beforeReason), beforeMessage)
	return Result{Reason: "NotInstalled", BootFailure: cmp.Or(reason, "NotRecorded"), Message: "the node spec is not installed: " + message}
}
