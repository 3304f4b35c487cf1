package resolve

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The operator's image has no time zone files.

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
)

var rolloutPath = specPath.Child("rollout")

// Window is a recurring time in which nodes may be disrupted.
type Window struct {
	schedule cron.Schedule
	zone     *time.Location
	Duration time.Duration
}

// NextOpening returns the first time after another at which the window opens.
func (w Window) NextOpening(after time.Time) time.Time { return w.schedule.Next(after.In(w.zone)) }

func (f *Findings) windows(given []v1beta1.Window) (windows []Window) {
	parser := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
	for i, window := range given {
		path, before := rolloutPath.Child("windows").Index(i), len(f.Errors)
		var w Window
		var err error
		if w.zone, err = time.LoadLocation(window.TimeZone); err != nil || window.TimeZone == "Local" {
			f.refuse(path.Child("timeZone"), "%q is not a time zone: give an IANA name such as Europe/Berlin, or leave it out for UTC", window.TimeZone)
		}
		if w.Duration, err = time.ParseDuration(window.Duration); err != nil || w.Duration < time.Minute {
			f.refuse(path.Child("duration"), "%q is not a duration of at least a minute: give hours and minutes, such as 4h, 90m or 48h", window.Duration)
		}
		if strings.Contains(window.Schedule, "TZ=") {
			f.refuse(path.Child("schedule"), "must not name a time zone: set timeZone instead")
		} else if w.schedule, err = parser.Parse(window.Schedule); err != nil {
			f.refuse(path.Child("schedule"), `%q is not valid (%v): give minute, hour, day, month and weekday, such as "0 22 * * 1-5"; Sunday is 0`, window.Schedule, err)
		} else if w.schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
			f.refuse(path.Child("schedule"), "%q matches no date: correct the day or the month", window.Schedule)
		}
		if len(f.Errors) == before {
			windows = append(windows, w)
		}
	}
	return windows
}

func (f *Findings) checkCanary(canary v1beta1.Canary, classes []Class) {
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
