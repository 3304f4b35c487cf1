// Package guestprobe is the canary's work inside a confidential guest.
package guestprobe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/config/kataconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// Guest says where a guest has what the probe reads.
type Guest struct {
	// API is the address of the guest components' REST API.
	API             string
	CommandLineFile string
	// ExpectedLine is a fingerprint of that file, or empty.
	ExpectedLine string
	// StartTime is how long that API may take to listen, and FetchTime how long to answer.
	StartTime, FetchTime time.Duration
}

// Own is the guest that this program runs in. Its data hub gives up on a call after 50 s.
var Own = Guest{API: "http://127.0.0.1:8006", CommandLineFile: "/proc/cmdline", StartTime: 10 * time.Second, FetchTime: time.Minute}

// longestError keeps a report within the 2 KiB of a log that the kubelet takes as a termination message.
const longestError = 400

// Probe reads the kernel's command line, and fetches a resource unless that is empty. It returns the canary's exit code.
func (g Guest) Probe(ctx context.Context, broker kbs.Broker, resource kbs.Resource) (result.GuestReport, int) {
	report := result.GuestReport{Version: result.GuestVersion, CommandLine: g.commandLine()}
	var err error
	if resource != "" {
		err = g.fetchOnceStarted(ctx, resource)
	}
	switch {
	case err == nil && g.ExpectedLine != "" && g.ExpectedLine != kataconfig.Fingerprint(report.CommandLine):
		return report, result.ExitOtherCommandLine
	case err == nil:
		return report, 0
	}
	code, cause := result.ExitNoGuestAPI, err.Error()
	if !isUnreachable(err) {
		code, cause = result.ExitNoResource, "the guest says: "+cause
		if broker.URL != "" {
			cause = diagnose(ctx, broker) + "; " + cause
		}
	}
	report.Error = result.Shorten(strings.Join(strings.Fields(cause), " "), longestError)
	return report, code
}

func (g Guest) fetchOnceStarted(ctx context.Context, resource kbs.Resource) error {
	ctx, cancel := context.WithTimeout(ctx, g.StartTime+g.FetchTime)
	defer cancel()
	err := g.fetch(ctx, resource)
	for start := time.Now(); isUnreachable(err) && time.Since(start) < g.StartTime && ctx.Err() == nil; {
		time.Sleep(g.StartTime / 20)
		err = g.fetch(ctx, resource)
	}
	return err
}

func isUnreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial"
}

// fetch has the guest attest, and throws away what the key broker gives it.
func (g Guest) fetch(ctx context.Context, resource kbs.Resource) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.API+"/cdh/resource/"+string(resource), nil)
	if err != nil {
		return err
	}
	// A bare transport uses no proxy, and follows no redirect.
	response, err := new(http.Transport).RoundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %s", g.FetchTime)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusBadRequest {
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		return errors.New(response.Status)
	}
	// Only the body of an error is read, and that is never the resource.
	cause, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	if inner := hubMessage.FindSubmatch(cause); inner != nil {
		cause = inner[1]
	}
	return fmt.Errorf("%s: %s", response.Status, cause)
}

// hubMessage is the data hub's own words, within the dump of an RPC status.
var hubMessage = regexp.MustCompile(`\bmessage: "(.*?)", details:`)

var (
	proxyLogin = regexp.MustCompile(`(_proxy=(?:\w+://)?)\S+@`)
	// The firmware adds this word at one end if there is an initrd, after the line has been measured.
	firmwareWord = regexp.MustCompile(`^initrd=initrd | initrd=initrd$`)
)

// commandLine is empty if it cannot be read.
func (g Guest) commandLine() string {
	line, _ := os.ReadFile(g.CommandLineFile)
	measured := firmwareWord.ReplaceAllString(strings.TrimSuffix(string(line), "\n"), "")
	return proxyLogin.ReplaceAllString(measured, "${1}"+result.HiddenLogin)
}
