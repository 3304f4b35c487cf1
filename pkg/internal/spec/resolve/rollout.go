package resolve

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The operator's image has no time zone files.

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

var rolloutPath = specPath.Child("rollout")

// Window is a recurring time in which nodes may be disrupted.
type Window struct {
	schedule cron.Schedule
	zone     *time.Location
	Duration time.Duration
}

// NextOpening returns the first time after another at which the window opens, or zero for never. The window opens when
// the zone's clock first reaches a time of the schedule: at the end of an hour that is skipped, and once in one that repeats.
func (w Window) NextOpening(after time.Time) time.Time {
	// The schedule sees only clock readings, because its own arithmetic goes wrong where a clock changes.
	for due := w.schedule.Next(w.clockAt(after)); !due.IsZero(); due = w.schedule.Next(due) {
		if opening := w.firstReaches(due); opening.After(after) {
			return opening
		}
	}
	return time.Time{}
}

// clockAt returns what the zone's clock reads at some moment, as the time in UTC that reads the same.
func (w Window) clockAt(moment time.Time) time.Time {
	_, offset := moment.In(w.zone).Zone()
	return moment.UTC().Add(time.Duration(offset) * time.Second)
}

// firstReaches returns the first moment at which the zone's clock shows a reading or a later one.
// time.Date will not do: it does not say which moment it picks for a reading that is skipped or repeats.
func (w Window) firstReaches(reading time.Time) time.Time {
	const furthestAheadOfUTC = 14 * time.Hour
	moment := reading.Add(-furthestAheadOfUTC)
	for w.clockAt(moment).Before(reading) {
		moment = moment.Add(time.Minute)
	}
	return moment.In(w.zone)
}

func resolveWindows(f *Findings, given []v1beta1.Window) (windows []Window) {
	for i, window := range given {
		path, before := rolloutPath.Child("windows").Index(i), len(f.Errors)
		zone, err := time.LoadLocation(window.TimeZone)
		if err != nil || window.TimeZone == "Local" {
			f.refuse(path.Child("timeZone"), "%q is not a time zone: give an IANA name such as Europe/Berlin, or leave it out for UTC", window.TimeZone)
		}
		duration, err := time.ParseDuration(window.Duration)
		if err != nil || duration < time.Minute {
			f.refuse(path.Child("duration"), "%q is not a duration of at least a minute: give hours and minutes, such as 4h, 90m or 48h", window.Duration)
		}
		schedule := resolveSchedule(f, window.Schedule, path.Child("schedule"))
		if len(f.Errors) == before {
			windows = append(windows, Window{schedule: schedule, zone: zone, Duration: duration})
		}
	}
	return windows
}

func resolveSchedule(f *Findings, text string, path *field.Path) cron.Schedule {
	if strings.Contains(text, "TZ=") {
		f.refuse(path, "must not name a time zone: set timeZone instead")
		return nil
	}
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(text)
	if err != nil {
		f.refuse(path, `%q is not valid (%v): give minute, hour, day, month and weekday, such as "0 22 * * 1-5"; Sunday is 0`, text, err)
	} else if schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		f.refuse(path, "%q matches no date: correct the day or the month", text)
	}
	return schedule
}

func checkCanary(f *Findings, canary v1beta1.Canary, classes []Class) {
	for i, extra := range canary.ExtraClasses {
		path := rolloutPath.Child("canary", "extraClasses").Index(i)
		if !slices.ContainsFunc(classes, func(class Class) bool { return class.Name == string(extra.Name) }) {
			f.refuse(path.Child("name"), "%s is not one of spec.config.runtimeClasses: add it there, or remove it here", extra.Name)
		}
		for name := range extra.Limits {
			f.refuseEach(path.Child("limits"), string(name), validation.IsQualifiedName(string(name)))
		}
	}
}
