package controlplane

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

const auditLog = "audit.log"

// The stand-ins act as the admin, so a service account is always the product.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  userGroups: [system:serviceaccounts]
`

// Request is one entry of the API server's audit log.
type Request struct {
	Verb      string    `json:"verb"`
	URI       string    `json:"requestURI"`
	Time      time.Time `json:"requestReceivedTimestamp"`
	ObjectRef struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Name        string `json:"name"`
	} `json:"objectRef"`
	Response struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"responseStatus"`
}

// IsWrite reports whether the request tried to change anything but a lease.
func (r Request) IsWrite() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) && r.ObjectRef.Resource != "leases"
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s: %d %s", r.Time.Format("15:04:05.000"), r.Verb, r.URI, r.Response.Code, r.Response.Message)
}

// Mark is a position in the audit log. The zero value is its start.
type Mark int64

// Requests returns what service accounts have asked since a mark, and the mark of the log's end.
func (c *ControlPlane) Requests(since Mark) ([]Request, Mark, error) {
	file, err := os.Open(c.path(auditLog))
	if err != nil {
		return nil, since, err
	}
	defer file.Close()
	if _, err := file.Seek(int64(since), io.SeekStart); err != nil {
		return nil, since, err
	}
	var requests []Request
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return requests, since, nil
		}
		var request Request
		if err := errors.Join(err, json.Unmarshal(line, &request)); err != nil {
			return nil, since, fmt.Errorf("reading the audit log: %w", err)
		}
		requests = append(requests, request)
		since += Mark(len(line))
	}
}

// Writes returns the write requests among requests, whether or not they succeeded.
func Writes(requests []Request) []Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r Request) bool { return !r.IsWrite() })
}
