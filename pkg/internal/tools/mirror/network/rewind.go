package network

import (
	"net/http"
	"sync"
)

// rewinding gives a request that is sent again a new body. The registry library
// repeats a request after it has renewed a token, with the body that it has used up.
type rewinding struct {
	base http.RoundTripper
	// sent holds the method and URL of each request that had a body.
	sent sync.Map
}

func (t *rewinding) RoundTrip(request *http.Request) (*http.Response, error) {
	if !hasBody(request) || request.GetBody == nil {
		return t.base.RoundTrip(request)
	}
	if _, repeated := t.sent.LoadOrStore(request.Method+" "+request.URL.String(), true); repeated {
		request.Body.Close()
		body, err := request.GetBody()
		if err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		request.Body = body
	}
	return t.base.RoundTrip(request)
}
