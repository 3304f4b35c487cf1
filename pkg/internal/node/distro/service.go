package distro

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// unitDirs is in order of precedence.
var unitDirs = []string{"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}

func (r Root) unitFile(service string) string {
	for _, dir := range unitDirs {
		if file := path.Join(dir, service+".service"); r.Exists(file) {
			return file
		}
	}
	return ""
}

func (r Root) openRCScript(service string) string {
	if script := r.text("/etc/init.d/" + service); strings.Contains(script, "openrc-run") {
		return script
	}
	return ""
}

func (r Root) serviceInstalled(service string) bool {
	return r.unitFile(service) != "" || r.openRCScript(service) != ""
}

func (r Root) serviceEnabled(service string) bool {
	return len(r.Glob("/etc/systemd/system/*.wants/"+service+".service"))+len(r.Glob("/etc/runlevels/*/"+service)) > 0
}

// initOf finds the service manager. A running one counts before files, because an image may ship units that nothing runs.
func (r Root) initOf(service string) Init {
	first := strings.TrimSpace(r.text("/proc/1/comm"))
	switch {
	case r.Exists("/run/systemd/system"), r.Exists("/run/systemd/private"), first == "systemd":
		return Systemd
	case r.Exists("/run/openrc"):
		return OpenRC
	case first != "":
		return NoInit
	case r.openRCScript(service) != "":
		return OpenRC
	case r.unitFile(service) != "", r.Exists("/etc/systemd/system"):
		return Systemd
	}
	return NoInit
}

// launch is how a service starts its program.
type launch struct {
	command
	env map[string]string
	// execStart is the command as a systemd unit writes it.
	execStart string
}

func (r Root) launchOf(service string) launch {
	if file := r.unitFile(service); file != "" {
		return r.systemdLaunch(service, file)
	}
	env := assignments(r.openRCScript(service) + "\n" + r.text("/etc/conf.d/"+service) + "\n" + r.text("/etc/rancher/k3s/"+service+".env"))
	return launch{command: words(env["command"] + " " + env["command_args"]), env: env}
}

func (r Root) systemdLaunch(service, file string) launch {
	var dropIns []string
	for _, dir := range slices.Backward(unitDirs) {
		dropIns = append(dropIns, r.Glob(path.Join(dir, service+".service.d", "*.conf"))...)
	}
	dropIns = slices.DeleteFunc(dropIns, func(name string) bool { return path.Base(name) == UnitDropIn })
	slices.SortStableFunc(dropIns, func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })

	var start, inline, files string
	for _, name := range append([]string{file}, dropIns...) {
		options, _ := unit.DeserializeOptions(strings.NewReader(r.text(name))) // What was read before an error still counts.
		for _, option := range options {
			switch option.Name {
			case "ExecStart":
				start = option.Value
			case "Environment":
				inline += strings.Join(words(option.Value), "\n") + "\n"
			case "EnvironmentFile":
				files += r.text(strings.ReplaceAll(strings.TrimPrefix(option.Value, "-"), "%N", service)) + "\n"
			}
		}
	}
	env := assignments(inline + files)
	return launch{words(os.Expand(strings.TrimLeft(start, "-@+!:"), func(name string) string { return env[name] })), env, start}
}

var (
	assignment = regexp.MustCompile(`(?m)^(?:export )?(\w+)=(?:"([^"]*)"|'([^']*)'|(.*))`)
	word       = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'\\])+`)
	quoted     = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
)

// assignments reads the NAME=value lines of a script or environment file.
func assignments(text string) map[string]string {
	env := map[string]string{}
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		env[match[1]] = match[2] + match[3] + strings.TrimSpace(match[4])
	}
	return env
}

// words splits a command line, honouring quotes and line continuations.
func words(line string) command {
	var args command
	for _, arg := range word.FindAllString(line, -1) {
		args = append(args, quoted.ReplaceAllString(arg, "$1$2"))
	}
	return args
}
