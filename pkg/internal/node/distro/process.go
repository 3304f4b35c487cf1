package distro

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// command is a command line.
type command []string

func (c command) program() string {
	if len(c) == 0 {
		return ""
	}
	// k3s runs as k3s-server or k3s-agent once it has unpacked itself.
	name := path.Base(c[0])
	if name == "k3s-server" || name == "k3s-agent" {
		return k3s.program
	}
	return name
}

// values returns what is given for a flag under any of its names.
func (c command) values(names ...string) []string {
	var found []string
	for i, arg := range c {
		name, value, joined := strings.Cut(arg, "=")
		if !strings.HasPrefix(name, "-") || !slices.Contains(names, strings.TrimLeft(name, "-")) {
			continue
		}
		if !joined && i+1 < len(c) {
			value = c[i+1]
		}
		found = append(found, value)
	}
	return found
}

// flag returns a flag's last value.
func (c command) flag(names ...string) string {
	if found := c.values(names...); len(found) > 0 {
		return found[len(found)-1]
	}
	return ""
}

// process is a program that runs on the host.
type process struct {
	command
	dir string
}

var nestedPID = regexp.MustCompile(`(?m)^NSpid:\s+\d+[ \t]+\d+`)

// processes lists the host's processes, without those in containers: a pod may run a k3s or containerd of its own.
func (r Root) processes() []process {
	var found []process
	for _, dir := range r.Glob("/proc/[0-9]*") {
		line := strings.TrimRight(r.text(dir+"/cmdline"), "\x00")
		if line == "" || nestedPID.MatchString(r.text(dir+"/status")) {
			continue
		}
		args := strings.Split(line, "\x00")
		if len(args) == 1 { // A program that sets its title, as k3s does, loses the separators.
			args = strings.Fields(line)
		}
		found = append(found, process{args, dir})
	}
	return found
}

var serviceCgroup = regexp.MustCompile(`(?m)/([^/\n]+)\.service$`)

// serviceOf names the systemd service that a process belongs to, if any.
func (r Root) serviceOf(p process) string {
	if match := serviceCgroup.FindStringSubmatch(r.text(p.dir + "/cgroup")); match != nil {
		return match[1]
	}
	return ""
}
