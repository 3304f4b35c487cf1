// Package kbs names a key broker, such as Trustee's, and its resources.
package kbs

import (
	"fmt"
	"regexp"
	"strings"
)

// Broker is where a guest attests. CAs is PEM, and is empty if a public CA vouches for the broker.
type Broker struct{ URL, CAs string }

// Scheme is how a guest's settings begin the name of a resource of its own broker.
const Scheme = "kbs:///"

// Resource is a checked path, REPOSITORY/TYPE/TAG.
type Resource string

// Canary is a resource of ours that is no secret. `ccruntime trustee push` stores it if the canaries fetch it.
const Canary Resource = "default/ccruntime/canary"

var resourcePath = regexp.MustCompile(`^[\w-][\w.-]*(/[\w-][\w.-]*){2}$`)

// ParseResource reads a path, with or without the Scheme.
func ParseResource(text string) (Resource, error) {
	path := strings.TrimPrefix(text, Scheme)
	if !resourcePath.MatchString(path) {
		return "", fmt.Errorf("%.80q is not a key broker's resource: write REPOSITORY/TYPE/TAG or %sREPOSITORY/TYPE/TAG, "+
			"such as default/app/key, with only letters, digits, _, - and dots, and no part that starts with a dot", text, Scheme)
	}
	return Resource(path), nil
}

// URI is the resource as a guest's settings name it.
func (r Resource) URI() string { return Scheme + string(r) }

// Segments are the repository, the type and the tag.
func (r Resource) Segments() []string { return strings.Split(string(r), "/") }
