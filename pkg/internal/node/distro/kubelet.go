package distro

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// kubelet returns the flags of the host's kubelet, as it runs or else as it would be started.
func (s survey) kubelet() (args command, running bool) {
	if p, ok := s.running("kubelet"); ok {
		return p.command[1:], true
	}
	if started := s.root.launchOf("kubelet").command; len(started) > 0 {
		return started[1:], false
	}
	return words(assignments(s.root.text(defaultKubeletRoot + "/kubeadm-flags.env"))["KUBELET_KUBEADM_ARGS"]), false
}

// endpoint is the socket that a kubelet is told to use; empty if it is told none.
func (s survey) endpoint(kubelet command) string {
	files := []string{cmp.Or(kubelet.flag("config"), defaultKubeletRoot+"/config.yaml")}
	if dir := kubelet.flag("config-dir"); dir != "" {
		files = append(files, s.root.Glob(path.Join(dir, "*.conf"))...)
	}
	var config struct {
		Endpoint string `yaml:"containerRuntimeEndpoint"`
	}
	for _, file := range files {
		_ = yaml.Unmarshal([]byte(s.root.text(file)), &config) // A broken file names no endpoint.
	}
	return socketPath(cmp.Or(kubelet.flag("container-runtime-endpoint"), config.Endpoint))
}

// socketPath normalises a socket's address, so that two spellings compare equal.
func socketPath(endpoint string) string {
	if endpoint == "" {
		return ""
	}
	socket := path.Clean(strings.TrimPrefix(endpoint, "unix://"))
	if rest, ok := strings.CutPrefix(socket, "/var/run/"); ok {
		return "/run/" + rest
	}
	return socket
}

// supervisorFlags gathers a distribution's flags, lowest precedence first. k3s hides its
// arguments once it runs, so the service's definition is read too.
func (s survey) supervisorFlags(k kind, service string) command {
	started := s.root.launchOf(service)
	given := started.command
	if p, ok := s.supervisor(k); ok {
		given = slices.Concat(given, p.command)
	}
	variable := func(name string) string { return started.env[strings.ToUpper(k.name)+"_"+name] }

	var flags command
	if k.settings != "" {
		settings := cmp.Or(given.flag("config", "c"), variable("CONFIG_FILE"), k.settings)
		for _, file := range append([]string{settings}, s.root.Glob(settings+".d/*.y*ml")...) {
			flags = append(flags, settingsAsFlags(s.root.text(file))...)
		}
	}
	if dir := variable("DATA_DIR"); dir != "" {
		flags = append(flags, "--data-dir="+dir)
	}
	return append(flags, given...)
}

func settingsAsFlags(text string) command {
	var settings struct {
		DataDir    string    `yaml:"data-dir"`
		Endpoint   string    `yaml:"container-runtime-endpoint"`
		Docker     bool      `yaml:"docker"`
		Kubelet    yaml.Node `yaml:"kubelet-arg"`
		KubeletAdd yaml.Node `yaml:"kubelet-arg+"`
	}
	_ = yaml.Unmarshal([]byte(text), &settings) // k3s would not start on a broken file.
	var flags command
	add := func(name, value string) {
		if value != "" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	add("data-dir", settings.DataDir)
	add("container-runtime-endpoint", settings.Endpoint)
	if settings.Docker {
		add("docker", "true")
	}
	for _, list := range []*yaml.Node{&settings.Kubelet, &settings.KubeletAdd} {
		add("kubelet-arg", list.Value)
		for _, item := range list.Content {
			add("kubelet-arg", item.Value)
		}
	}
	return flags
}

// usesDocker reads k3s's boolean flag, which needs no value.
func usesDocker(flags command) bool {
	on, _ := strconv.ParseBool(flags.flag("docker"))
	return on || slices.Contains(flags, "--docker")
}

// embeddedKubelet returns the flags that a distribution passes to its kubelet.
func (s survey) embeddedKubelet(k kind, flags command) command {
	if p, ok := s.running("kubelet"); ok {
		return p.command[1:]
	}
	if k.layout == VariableTemplate {
		return words(s.root.text(path.Join(path.Dir(k.config), "kubelet")))
	}
	args := append(command{}, words(flags.flag("kubelet-extra-args"))...)
	for _, arg := range flags.values("kubelet-arg") {
		args = append(args, "--"+strings.TrimLeft(arg, "-"))
	}
	return args
}
