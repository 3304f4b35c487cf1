package nodehost

import (
	"fmt"
	"slices"
)

// ShimFailure is the cause that the runtime gives when a broken shim starts no sandbox.
const ShimFailure = "failed to launch qemu: exit status 1"

// GuestFailure is the cause that the runtime gives when a guest is up, and starts no container.
const GuestFailure = "[CDH] [ERROR]: Image Pull error"

// payloadFaults says what is wrong with one payload image.
type payloadFaults struct {
	// brokenShims and brokenGuests hold class names, or the empty name for all.
	brokenShims, brokenGuests []string
	refusal                   Result
	// lostClasses holds the reason why each is unavailable.
	lostClasses map[string]string
}

// Fail makes an action fail before it changes anything, until Heal.
func (m *Model) Fail(action Step, reason, message string) {
	m.fail(action, Result{Reason: reason, Message: message})
}

// Refuse is Fail for a cause that the installer finds in the host while it plans.
func (m *Model) Refuse(action Step, reason, message string) {
	m.fail(action, Result{Reason: reason, Message: message, HostRefused: true})
}

func (m *Model) fail(action Step, outcome Result) {
	m.with(func() {
		if m.faults == nil {
			m.faults = map[Step]Result{}
		}
		m.faults[action] = outcome
	})
}

// RejectChanges keeps the runtime from starting with any new configuration, until Heal.
func (m *Model) RejectChanges(runtimeError string) { m.with(func() { m.rejection = runtimeError }) }

// UndoesUpdate plays the update unit's restart of the runtime, and reports whether that failed and was taken back.
func (m *Model) UndoesUpdate() (undoes bool) {
	m.with(func() {
		undoes, m.undone = m.rejection != "", Undone{}
		if undoes {
			m.undone = Undone{Revision: m.carried.revision, Message: "crio.service did not start, and said: " + m.rejection}
		}
	})
	return undoes
}

// RefusesAgain reports whether the update unit would fail at once for a node spec, because it has undone that.
func (m *Model) RefusesAgain(spec []byte) (refuses bool) {
	m.with(func() {
		refuses = m.rejection != "" && m.undone.Revision != "" && m.undone.Revision == RevisionOf(spec)
	})
	return refuses
}

// Heal ends the faults. A rollback stays on record, as on a real host.
func (m *Model) Heal() { m.with(func() { m.faults, m.rejection, m.payloads = nil, "", nil }) }

// BreakShim makes a class start no sandbox while a payload image is installed, until Heal.
// The installer notices nothing. An empty class means all. The image is named as in the node
// spec, or by digest if only one push of a tag is broken.
func (m *Model) BreakShim(image, class string) {
	m.spoil(image, func(faults *payloadFaults) { faults.brokenShims = append(faults.brokenShims, class) })
}

// BreakGuest is like BreakShim, but the sandbox comes up, and no container starts in it.
func (m *Model) BreakGuest(image, class string) {
	m.spoil(image, func(faults *payloadFaults) { faults.brokenGuests = append(faults.brokenGuests, class) })
}

// RejectPayload makes the install of a payload image fail, also at boot, until Heal.
// Preflight passes, and what was installed before goes on working.
func (m *Model) RejectPayload(image, reason, message string) {
	m.spoil(image, func(faults *payloadFaults) { faults.refusal = Result{Reason: reason, Message: message} })
}

// LoseClass makes preflight and apply call a class of a payload image unavailable, until Heal.
func (m *Model) LoseClass(image, class, message string) {
	m.spoil(image, func(faults *payloadFaults) {
		if faults.lostClasses == nil {
			faults.lostClasses = map[string]string{}
		}
		faults.lostClasses[class] = message
	})
}

func (m *Model) spoil(image string, edit func(*payloadFaults)) {
	m.with(func() {
		if m.payloads == nil {
			m.payloads = map[string]payloadFaults{}
		}
		faults := m.payloads[image]
		edit(&faults)
		m.payloads[image] = faults
	})
}

// ShimError returns the runtime's error for a new sandbox of a handler that it offers.
// It is empty if the shim works.
func (m *Model) ShimError(handler string) (message string) {
	m.with(func() {
		files, class := m.treeOf(handler)
		byName, byDigest := m.payloads[files.spec.PayloadImage], m.payloads[files.image]
		if covers(byName.brokenShims, class) || covers(byDigest.brokenShims, class) {
			message = fmt.Sprintf("CreateContainer failed: %s: unknown", ShimFailure)
		}
	})
	return message
}

// GuestError returns the runtime's error for a new container in a sandbox of a handler.
// It is empty if the guest works.
func (m *Model) GuestError(handler string) (message string) {
	m.with(func() {
		files, class := m.treeOf(handler)
		byName, byDigest := m.payloads[files.spec.PayloadImage], m.payloads[files.image]
		if covers(byName.brokenGuests, class) || covers(byDigest.brokenGuests, class) {
			message = "CreateContainer failed: " + GuestFailure
		}
	})
	return message
}

func covers(classes []string, class string) bool {
	return slices.Contains(classes, "") || slices.Contains(classes, class)
}
