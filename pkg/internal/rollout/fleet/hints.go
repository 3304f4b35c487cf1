package fleet

import "time"

// hintInterval spaces out the checks that hints can cause on one node.
const hintInterval = 20 * time.Second

// Hint is an Event that says that a node could not start a pod for want of a handler
// or of Kata's shim. Anyone can write one, so it is only ever a reason to check.
type Hint struct {
	// Handler is empty if the shim is missing, which concerns every class.
	Handler string
	At      time.Time
}

// HintDue is when a class on a node should be checked again, given when it last was; zero for never.
// A hint that is dated ahead waits for its time, and then counts once.
func (c *Cluster) HintDue(node, class string, checked time.Time) (due time.Time) {
	for _, hint := range c.Hints[node] {
		if (hint.Handler == "" || hint.Handler == class) && hint.At.After(checked) {
			due = Earliest(due, hint.At)
		}
	}
	if rested := checked.Add(hintInterval); !due.IsZero() && due.Before(rested) {
		return rested
	}
	return due
}

// RepeatedFailures is how many sandboxes must have failed on a node before that casts doubt on a class.
const RepeatedFailures = 3

// SandboxFailure is an Event that says that the runtime failed to start a user's pod. Like a hint, it is only a reason to check.
type SandboxFailure struct {
	// Class is the pod's RuntimeClass. It is empty if the pod is gone, and so may have had any.
	Class string
	Count int
	At    time.Time
}

// KeepsFailingSince returns when a handler's sandboxes began to fail on a node after it was checked, or zero unless they keep failing.
func (c *Cluster) KeepsFailingSince(node, handler string, checked time.Time) (since time.Time) {
	count := 0
	for _, failure := range c.SandboxFailures[node] {
		class := c.RuntimeClass(failure.Class)
		mayUseHandler := failure.Class == "" || (class != nil && class.Handler == handler)
		if mayUseHandler && failure.At.After(checked) {
			count, since = count+failure.Count, Earliest(since, failure.At)
		}
	}
	if count < RepeatedFailures {
		return time.Time{}
	}
	return since
}

// PodWarnings sums up the kubelet's warnings about one of our pods.
type PodWarnings struct {
	// SandboxFailures counts the sandboxes that the runtime failed to create, and SandboxError is the last one's message.
	SandboxFailures int
	SandboxError    string
	// Obstacle is the last warning that says nothing about the runtime, such as a missing pod network.
	Obstacle string
	// Pulling is the kubelet's message that it has begun to pull the pod's image, which it does only once the sandbox is up.
	Pulling string
}
