package trustee

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// release is a minor release of Kata. Unlike a kata.Release, it can be older or newer than those that we install.
type release struct{ major, minor int }

func (r release) before(other release) bool {
	return r.major < other.major || r.major == other.major && r.minor < other.minor
}

func (r release) String() string { return fmt.Sprintf("%d.%d", r.major, r.minor) }

// publishedHoles let a host get around a guest's policy. They are in the order of their fixes.
var publishedHoles = []struct {
	fixedIn release
	what    string
}{
	{release{3, 21}, "the host can make the agent skip its check of the initdata (CVE-2025-58354)"},
	{release{3, 29}, "genpolicy's rules let the host write anywhere in the guest through symbolic links"},
	{release{4, 0}, "the host can copy files to places outside the guest's shared folder"},
	{release{4, 1}, "genpolicy's rules do not check a container's mounts in full"},
}

var safeRelease = publishedHoles[len(publishedHoles)-1].fixedIn

// releaseTag also takes a tag with a suffix, such as an architecture.
var releaseTag = regexp.MustCompile(`(?:^|/)kata-deploy:v?(\d{1,3})\.(\d{1,3})(?:[.@-][^/]*)?$`)

func releaseOf(image string) (r release, isKnown bool) {
	match := releaseTag.FindStringSubmatch(image)
	if match == nil {
		return release{}, false
	}
	r.major, _ = strconv.Atoi(match[1])
	r.minor, _ = strconv.Atoi(match[2])
	return r, true
}

// payload is the image that some guests come from.
type payload struct {
	source, image string
	// isOverridden is true if another image may replace the guest's agent.
	isOverridden bool
}

func (t Trust) payloads() (payloads []payload) {
	for _, grant := range t.Grants {
		if config := grant.Config; config != nil {
			isOverridden := config.RuntimeImage != "" || config.GuestInitrdImage != ""
			payloads = append(payloads, payload{grant.Source, string(config.PayloadImage), isOverridden})
		}
	}
	for _, measurement := range t.Measurements {
		if measurement.Payload != "" {
			payloads = append(payloads, payload{source: measurement.Source, image: measurement.Payload})
		}
	}
	return slices.Compact(payloads)
}

// releaseRisks names the oldest hole of each release.
func (t Trust) releaseRisks() (risks []risk) {
	for _, p := range t.payloads() {
		r, isKnown := releaseOf(p.image)
		for _, hole := range publishedHoles {
			if isKnown && r.before(hole.fixedIn) {
				risks = append(risks, risk{
					cause: fmt.Sprintf("%s: Kata %s has a published hole: before %s, %s", p.source, r, hole.fixedIn, hole.what),
					fix:   fmt.Sprintf("Use a payloadImage of Kata %s or later", safeRelease),
					flag:  "--allow-vulnerable-kata", isTaken: t.Waivers.VulnerableKata,
				})
				break
			}
		}
	}
	return risks
}

// releaseWarnings tell of what could not be checked. That is no refusal, since a mirror or a vendor's build has no release in its name.
func (t Trust) releaseWarnings() (warnings []string) {
	unknown := fmt.Sprintf("cannot tell which release of Kata the guests run, and those before %s have published holes", safeRelease)
	for _, p := range t.payloads() {
		if _, isKnown := releaseOf(p.image); !isKnown {
			warnings = append(warnings, fmt.Sprintf("%s: %s: check that yourself, or keep the tag beside the digest, "+
				"as in kata-deploy:%s.0@sha256:DIGEST", p.source, unknown, safeRelease))
		} else if p.isOverridden {
			warnings = append(warnings, fmt.Sprintf("%s: %s: check the agent in its runtimeImage or guestInitrdImage yourself", p.source, unknown))
		}
	}
	if !slices.ContainsFunc(t.Grants, func(g Grant) bool { return g.Config != nil }) {
		warnings = append(warnings, unknown+": give their CcRuntime with -f, which also checks it for debug settings")
	}
	return warnings
}
