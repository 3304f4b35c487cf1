package nodehost

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// EveryClass is what a custom payload stands for, once it has installed.
const EveryClass = "*"

// Evidence is what has shown, on one machine, that it can run a class.
type Evidence struct {
	// shown are the classes that a result has called ready, and tried those of which a pod was tried.
	shown, tried []string
}

// NoteResult takes the output of an installer's pod.
func (e *Evidence) NoteResult(output []byte) {
	var result Result
	if json.Unmarshal(output, &result) != nil || result.Action == Preflight {
		return
	}
	for _, class := range result.Classes {
		if class.Ready {
			e.shown = including(e.shown, class.Name)
		}
	}
}

// NoteTried notes that a pod of a class has got a sandbox.
func (e *Evidence) NoteTried(class string) {
	e.tried = including(e.tried, strings.TrimSuffix(class, NextSuffix))
}

// NoteCustomInstall notes that a custom payload has installed. It gives no result, and gets no canary.
func (e *Evidence) NoteCustomInstall() { e.Assume(EveryClass) }

// Assume takes a class as both shown and tried.
func (e *Evidence) Assume(class string) {
	e.shown, e.tried = including(e.shown, class), including(e.tried, class)
}

// Check returns an error if the machine has not earned the label of a class.
func (e *Evidence) Check(class string, needsPod bool) error {
	switch {
	case slices.Contains(e.shown, EveryClass):
		return nil
	case !slices.Contains(e.shown, class):
		return fmt.Errorf("no result has called %s ready", class)
	case needsPod && !needsMoreThanANode(class) && !slices.Contains(e.tried, class):
		return fmt.Errorf("no pod of %s has started", class)
	}
	return nil
}

// needsMoreThanANode is true of classes whose pods need a device, or rent a VM.
func needsMoreThanANode(class string) bool {
	return strings.Contains(class, "gpu") || class == "kata-remote"
}

func including(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
