package kata

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Release is a minor release of Kata, such as 3.23. Later ones compare as greater, and zero is an unknown one.
// One that is later than NewestKnown is taken to be like that, but nothing is refused on the strength of our tables alone.
type Release int

// The releases whose source our tables were read from.
const (
	OldestKnown Release = 3*perMajor + 7
	NewestKnown Release = 4*perMajor + 1
)

const perMajor = 1000

var releasePattern = regexp.MustCompile(`^(\d{1,3})\.(\d{1,3})(\.\d+)?$`)

// ParseRelease reads 3.23 or 3.23.0. It returns zero for anything else, and for a release before OldestKnown.
func ParseRelease(text string) Release { return parseAnyRelease(text).unlessTooOld() }

func parseAnyRelease(text string) Release {
	match := releasePattern.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return Release(major*perMajor + minor)
}

func (r Release) unlessTooOld() Release {
	if r < OldestKnown {
		return 0
	}
	return r
}

// IsInTables reports whether our tables were read from this release.
func (r Release) IsInTables() bool { return OldestKnown <= r && r <= NewestKnown }

// TaggedRelease reads the tag of a kata-deploy image, in any registry. The tags of other images say nothing.
func TaggedRelease(reference string) Release {
	tagged, _, _ := strings.Cut(reference, "@")
	tag, isStock := strings.CutPrefix(path.Base(tagged), "kata-deploy:")
	if !isStock {
		return 0
	}
	return parseAnyRelease(tag)
}

// ReleaseOfImage is TaggedRelease, but zero for a release before OldestKnown.
func ReleaseOfImage(reference string) Release { return TaggedRelease(reference).unlessTooOld() }

// ReadsConfigPath reports whether the shims obey ConfigPathAnnotation. It is true of an unknown release.
func (r Release) ReadsConfigPath() bool { return r == 0 || r.Before(4, 0) }

// Before is false for an unknown release.
func (r Release) Before(major, minor int) bool { return r != 0 && r < Release(major*perMajor+minor) }

// TakesInitData reports whether the shims and guests read initdata as we deliver it. It is true of an unknown release.
func (r Release) TakesInitData() bool { return !r.Before(3, 20) }

func (r Release) String() string { return fmt.Sprintf("%d.%d", r/perMajor, r%perMajor) }
