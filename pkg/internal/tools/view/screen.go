package view

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

// Screen shows statuses as they change. It redraws a terminal. Anything else gets the first ones whole, and then only what has changed.
type Screen struct {
	Out            io.Writer
	Style          Style
	JSON, Terminal bool
	last           []byte
	// shown is nil until something has been.
	shown *Statuses
}

// Forget has a terminal redrawn even if nothing has changed.
func (s *Screen) Forget() { s.last = nil }

// Show writes the statuses, unless they look as the last ones did.
func (s *Screen) Show(statuses Statuses) error {
	before := s.shown
	s.shown = &statuses
	clock := time.Now().Format(time.TimeOnly)
	if !s.JSON && !s.Terminal && before != nil {
		_, err := io.WriteString(s.Out, statuses.changesSince(*before, clock, s.Style))
		return err
	}

	frame := []byte(statuses.Text(s.Style))
	if s.JSON {
		encoded, err := json.Marshal(statuses)
		if err != nil {
			return err
		}
		frame = encoded
	}
	if bytes.Equal(frame, s.last) {
		return nil
	}
	s.last = frame
	var err error
	switch {
	case s.JSON:
		_, err = fmt.Fprintf(s.Out, "%s\n", frame)
	case s.Terminal:
		const clearScreen = "\x1b[H\x1b[2J"
		_, err = fmt.Fprintf(s.Out, "%s%s\nLast change at %s. Ctrl-C ends.\n", clearScreen, frame, clock)
	default:
		_, err = fmt.Fprintf(s.Out, "--- %s\n%s\n", clock, frame)
	}
	return err
}

// Outcome reports whether there is nothing left to wait for. If so, an error says what needs a person.
func (s Statuses) Outcome() (over bool, err error) {
	if len(s.CcRuntimes) == 0 {
		return true, errors.New("the cluster has no CcRuntime to wait for; apply one first")
	}
	over = true
	for _, status := range s.CcRuntimes {
		if status.Observed && status.Stalled {
			return true, fmt.Errorf("CcRuntime %s is Stalled (%s): %s", status.Name, status.Reason, status.Message)
		}
		if status.Observed && status.Attested == metav1.ConditionFalse {
			return true, fmt.Errorf("CcRuntime %s is not Attested (%s): %s", status.Name, status.AttestedReason, status.AttestedMessage)
		}
		// Any other Unknown may last for ever, as where no canary can run.
		isFetching := status.AttestedReason == v1beta1.ReasonCanary
		over = over && status.Ready == metav1.ConditionTrue && !isFetching
	}
	return over, nil
}
