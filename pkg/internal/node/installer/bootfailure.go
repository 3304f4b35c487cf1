package installer

import (
	"regexp"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/refusal"
)

// bootErrorFormat is what the boot script writes. The reason is kept short, because a result is never shortened there.
var bootErrorFormat = regexp.MustCompile(`(?s)^version: 2\nreason: ([A-Za-z]{1,32})\nmessage: (.*)$`)

// bootFailure returns why the boot script last failed. Its message is empty if the script has left none.
func (s *session) bootFailure() refusal.Error {
	text := s.host.Text(hostpath.BootError)
	refused := s.runner.Record.Failure
	if fields := bootErrorFormat.FindStringSubmatch(text); fields != nil {
		return refusal.Error{Reason: result.Reason(fields[1]), Message: fields[2]}
	}
	switch {
	case strings.HasPrefix(text, "version: "):
		// The format is a newer one, so the reason is unknown. People can still read the text.
		return refusal.Error{Message: text}
	case text != "":
		return refusal.Error{Reason: reasonInVersion1(text, refused), Message: text}
	case refused != nil:
		// The script has yet to write its file, or has no space for it.
		return refusal.Error{Reason: refused.Reason}
	}
	return refusal.Error{Reason: result.NotRecorded}
}
