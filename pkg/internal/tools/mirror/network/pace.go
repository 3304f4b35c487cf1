package network

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// pacing holds back every request to a server that has sent Retry-After, until that time.
type pacing struct {
	Network
	base http.RoundTripper

	mu        sync.Mutex
	notBefore map[string]time.Time
}

func (t *pacing) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.wait(request); err != nil {
		if hasBody(request) {
			request.Body.Close()
		}
		return nil, err
	}
	response, err := t.base.RoundTrip(request)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		t.hold(request, retryAfter(response.Header.Get("Retry-After")))
	}
	return response, err
}

func (t *pacing) wait(request *http.Request) error {
	for {
		t.mu.Lock()
		pause := time.Until(t.notBefore[server(request)])
		t.mu.Unlock()
		if pause <= 0 {
			return nil
		}
		if pause > t.RetryAfter {
			return fmt.Errorf("%s asks for a pause of %s: run the command again after that", request.URL.Host, pause.Round(time.Second))
		}
		if err := sleep(request.Context(), pause); err != nil {
			return err
		}
	}
}

func (t *pacing) hold(request *http.Request, until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pause := time.Until(until)
	if pause <= 0 || !until.After(t.notBefore[server(request)]) {
		return
	}
	t.notBefore[server(request)] = until
	if pause <= t.RetryAfter {
		t.Say("  %s asks for a pause of %s", request.URL.Host, pause.Round(time.Second))
	}
}

// retryAfter reads the header, which holds seconds or a date. It returns the zero time for anything else.
func retryAfter(value string) time.Time {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second)
	}
	date, _ := http.ParseTime(value)
	return date
}
