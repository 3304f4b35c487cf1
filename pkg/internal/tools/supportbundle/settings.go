package supportbundle

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
)

// This file reduces the settings that mix names with values. The names stay.

var (
	// plainVariable matches the variables known to hold no secret. Any other may: enclave-cc keeps its keys in DECRYPT_CONFIG.
	plainVariable = regexp.MustCompile(`^(?i:(?:AGENT_)?NO_PROXY|` +
		`DEBUG|SHIMS|DEFAULT_SHIM|CREATE_(?:DEFAULT_)?RUNTIMECLASS(?:ES)?|(?:SNAPSHOTTER_HANDLER|PULL_TYPE)_MAPPING|` +
		`ALLOWED_HYPERVISOR_ANNOTATIONS|INSTALLATION_PREFIX|MULTI_INSTALL_SUFFIX|HOST_OS|CONFIGURE_CC|` +
		`EXPERIMENTAL_(?:SETUP_SNAPSHOTTER|FORCE_GUEST_PULL)|INSTALL_\w+_(?:CONTAINERD|SNAPSHOTTER)|` +
		`RELATED_IMAGE_\w+|OPERATOR_CONDITION_NAME|CCRUNTIME_NAMESPACE|NODE_NAME|GOMEMLIMIT)$`)
	proxyVariable = regexp.MustCompile(`^(?i:(?:AGENT_)?HTTPS?_PROXY)$`)

	// serverAddress captures the scheme, the login, the host with its port, and the rest.
	serverAddress = regexp.MustCompile(`^((?:[a-z0-9-]+=)?[a-z0-9]+://)?([^?#]*@)?((?:[\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?)([/?#][^@]*)?$`)
	// guestFile is a resource of the key broker, or a file in the guest.
	guestFile = regexp.MustCompile(`^(?:kbs|file):///[\w./-]+$`)

	programPath = regexp.MustCompile(`^/[\w./-]+$`)
	// plainArgument matches a script, a flag's name, a shell, and the subcommands of our programs and of kata-deploy.
	plainArgument = regexp.MustCompile(`^(?:[\w./-]+\.sh|-[a-zA-Z]|--[a-z][a-z-]*|sh|bash|` +
		`manager|preflight|apply|verify|remove|idle|copy|export|runtime|kernel|initrd|nydus|probe|install|cleanup|reset)$`)

	// kernelArgument is one argument, whose value may have spaces between quotes.
	kernelArgument = regexp.MustCompile(`(?:[^\s"]|"[^"]*"?)+`)
	settingName    = regexp.MustCompile(`^[\w.-]+$`)
)

func (r *redactor) variables(variables []corev1.EnvVar) []corev1.EnvVar {
	for i := range variables {
		v := &variables[i]
		r.clean(v.ValueFrom)
		switch {
		case v.Value == "":
		case plainVariable.MatchString(v.Name):
			v.Value = r.keep(v.Value)
		case proxyVariable.MatchString(v.Name):
			v.Value = r.address(v.Value)
		default:
			v.Value = r.hide(v.Value)
		}
	}
	return variables
}

// address keeps a URL's scheme, host and port. A login, a path or a query may hold a token.
func (r *redactor) address(text string) string {
	if guestFile.MatchString(text) {
		return r.keep(text)
	}
	// AGENT_HTTPS_PROXY may hold one address for each shim.
	for entry := range strings.SplitSeq(text, ";") {
		r.learnLogin(entry)
	}
	parts := serverAddress.FindStringSubmatch(text)
	// With neither a scheme nor a port, the text may be anything.
	if parts == nil || parts[1]+parts[4] == "" {
		return r.hide(text)
	}
	scheme, login, host, rest := parts[1], parts[2], parts[3], parts[5]
	if login != "" {
		login = Redacted + "@"
	}
	if len(rest) > len("/") {
		r.learn(strings.NewReplacer("/", " ", "?", " ", "&", " ", "#", " ").Replace(rest))
		rest = "/" + Redacted
	}
	return r.keep(scheme + login + host + rest)
}

// command keeps the program and the names of its flags.
func (r *redactor) command(arguments []string) []string {
	original := strings.Join(arguments, "\n")
	for i, argument := range arguments {
		words := strings.Fields(argument)
		for j, word := range words {
			flag, _, hasValue := strings.Cut(word, "=")
			switch {
			case plainArgument.MatchString(word), i+j == 0 && programPath.MatchString(word):
				words[j] = r.keep(word)
			case hasValue && strings.HasPrefix(flag, "--") && plainArgument.MatchString(flag):
				words[j] = flag + "=" + Redacted
			default:
				words[j] = Redacted
			}
		}
		arguments[i] = strings.Join(slices.Compact(words), " ")
	}
	if strings.Join(arguments, "\n") != original {
		r.learn(original)
	}
	return arguments
}

// KernelArgumentNames takes the values out of a kernel command line.
func KernelArgumentNames(line string) string {
	return kernelArgument.ReplaceAllStringFunc(line, func(argument string) string {
		name, _, hasValue := strings.Cut(argument, "=")
		switch {
		case !settingName.MatchString(name):
			return Redacted
		case hasValue:
			return name + "=" + Redacted
		}
		return argument
	})
}

func (r *redactor) kernelArguments(line string) string {
	for _, argument := range kernelArgument.FindAllString(line, -1) {
		_, value, _ := strings.Cut(argument, "=")
		r.learnWhole(strings.Trim(value, `"`))
		r.learnLogin(value)
	}
	return KernelArgumentNames(line)
}

// tomlKeys lists a document's keys, each with the name of its section.
func (r *redactor) tomlKeys(document string) string {
	// The document is the user's, so its keys have no type.
	var table map[string]any
	if toml.Unmarshal([]byte(document), &table) != nil {
		r.learn(document)
		return "not valid TOML: " + r.sizeAndHash(document)
	}
	return strings.Join(r.keysBelow("", table), "")
}

func (r *redactor) keysBelow(path string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name := key
			if !settingName.MatchString(key) {
				name = r.hide(key)
			}
			lines = append(lines, r.keysBelow(strings.TrimPrefix(path+"."+name, "."), value[key])...)
		}
		return lines
	case []any:
		for _, item := range value {
			lines = append(lines, r.keysBelow(path, item)...)
		}
		if len(lines) > 0 {
			return slices.Compact(lines)
		}
	case string:
		r.learn(value)
	}
	return []string{fmt.Sprintf("%s = %s\n", path, Redacted)}
}
