package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Text prints the node, what each CcRuntime has on it, and then what has happened there.
func (s NodeStory) Text(style Style) string {
	p := &page{Style: style}
	var facts facts
	facts.add("Node", s.Node, plain)
	if s.Ready == corev1.ConditionTrue {
		facts.add("Kubelet", "Ready", green)
	} else {
		facts.add("Kubelet", strings.TrimSuffix("not Ready: "+s.ReadyMessage, ": "), red)
	}
	facts.add("Taints", strings.Join(s.Taints, ", "), plain)
	p.table("", facts)
	if len(s.CcRuntimes) == 0 {
		p.WriteString("\n")
		p.line(plain, "No CcRuntime selects this node.")
	}
	for _, on := range s.CcRuntimes {
		p.runtimeOnNode(on)
	}
	p.storyEvents("The kubelet's errors", s.KubeletErrors)
	p.storyEvents("Events", s.Events)
	return p.String()
}

func (p *page) runtimeOnNode(on RuntimeOnNode) {
	var facts facts
	facts.add("CcRuntime", on.Name, plain)
	facts.add("Phase", stateText(string(on.Status.Phase), on.Status.Reason, ""), phaseColours[on.Status.Phase])
	facts.add("Message", on.Status.Message, plain)
	facts.add("Pool", on.Status.Pool, plain)
	facts.add("Runtime", on.Status.Runtime, plain)
	facts.add("Revision", on.Revisions.Running, plain)
	facts.add("Payload", on.Revisions.Payload, plain)
	if on.Revisions.Wanted != on.Revisions.Running {
		facts.add("Wanted", on.Revisions.Wanted, plain)
	}
	facts.add("Staged", on.Revisions.Staged, plain)
	facts.add("Previous", on.Revisions.Previous, plain)
	if last := on.LastResult; last != nil && last.OK {
		facts.add("Installer", string(last.Action)+" succeeded", plain)
	} else if last != nil {
		facts.add("Installer", fmt.Sprintf("%s failed (%s): %s", last.Action, last.Reason, last.Message), red)
	}
	p.WriteString("\n")
	p.table("", facts)

	rows := [][]cell{cells("CLASS", "TAKES PODS", "CANARY", "TRIED", "RESOURCE")}
	var causes []string
	for _, class := range on.Classes {
		takesPods, tried := "no", "-"
		if class.TakesPods {
			takesPods = "yes"
		}
		if class.TriedAt != nil {
			tried = class.TriedAt.UTC().Format(time.RFC3339)
		}
		rows = append(rows, cells(class.Name, takesPods, string(cmp.Or(class.Canary, "-")), tried, string(cmp.Or(class.Fetch, "-"))))
		if class.Message != "" {
			causes = append(causes, class.Name+": "+class.Message)
		}
	}
	if len(on.Classes) > 0 {
		p.WriteString("\n")
		p.table("", rows)
	}
	p.list("Causes", plain, causes)
	p.list("Warnings", yellow, on.Status.Warnings)
}

func (p *page) storyEvents(title string, events []StoryEvent) {
	var rows [][]cell
	for _, event := range events {
		text := event.Message
		if event.Pod != "" {
			text = event.Pod + ": " + text
		}
		if event.Count > 1 {
			text += fmt.Sprintf(" (%d times)", event.Count)
		}
		rows = append(rows, cells(event.At.UTC().Format(time.RFC3339), event.Reason, text))
	}
	p.section(title, rows)
}
