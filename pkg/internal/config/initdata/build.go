package initdata

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// This file and policy.go write a stored format. People pin the digest in their
// key brokers, so the same Settings must give the same bytes in every release:
// a new setting must add nothing at its zero value, and no library writes the TOML.

const generatedHeader = "# Written by ccruntime, initdata format 1.\n"

// noBroker is the data hub's name for having none. It needs a name and a URL all the same.
const noBroker = "offline_fs_kbc"

// Settings are what a document is made from.
type Settings struct {
	// URL is empty if the guests have no key broker.
	URL string
	// CAs, like those of Images, hold one PEM certificate each.
	CAs      []string
	AllowAll bool
	Images   Images
}

// Images are the settings for pulls in the guest.
type Images struct {
	PolicyURI, CredentialsURI string
	Policy                    string
	CAs                       []string
	Proxy                     Proxy
	Registries                []Registry
}

// Proxy serves image pulls only.
type Proxy struct{ HTTPS, HTTP, Except string }

// Registry has the mirrors of the images whose names start with Source.
type Registry struct {
	Source   string
	Mirrors  []string
	Insecure bool
}

// Build returns the document for some settings.
func Build(s Settings) Document {
	files := map[string]string{hubFile: s.hubConfig(), policyFile: agentPolicy(s.AllowAll)}
	if s.URL != "" {
		files[attesterFile] = s.attesterConfig()
	}
	return write(generatedHeader, "sha256", files)
}

// WithPolicy returns a document that has another agent policy, and the same other files. header is a line of comment.
func (d Document) WithPolicy(header, policy string) Document {
	files := map[string]string{}
	maps.Copy(files, d.Files)
	files[policyFile] = policy
	return write(header, d.Algorithm, files)
}

// notLiteral is what TOML would not read back from between three apostrophes.
var notLiteral = regexp.MustCompile(`'''|'$|[\x00-\x08\x0b-\x1f\x7f]`)

func write(header, algorithm string, files map[string]string) Document {
	d := Document{Version: kataVersion, Algorithm: algorithm, Files: files}
	d.Text = fmt.Sprintf("%sversion = %s\nalgorithm = %s\n\n[data]", header, quote(d.Version), quote(d.Algorithm))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		value := "'''\n" + files[name] + "'''"
		if notLiteral.MatchString(files[name]) {
			value = quote(files[name])
		}
		d.Text += fmt.Sprintf("\n%s = %s\n", quote(name), value)
	}
	return d
}

// attesterConfig is for the attestation agent, which gets a token from the broker.
func (s Settings) attesterConfig() string {
	var t tomlText
	t.table("[token_configs.kbs]")
	t.set("url", s.URL)
	t.set("cert", strings.Join(s.CAs, ""))
	return t.String()
}

// hubConfig is for the confidential data hub, which fetches resources with that token, and pulls images.
func (s Settings) hubConfig() string {
	var t tomlText
	t.table("[kbc]")
	if s.URL == "" {
		t.WriteString("name = " + quote(noBroker) + "\nurl = \"\"\n")
	} else {
		t.set("name", "cc_kbc")
		t.set("url", s.URL)
		t.set("kbs_cert", strings.Join(s.CAs, ""))
	}
	// Even an empty table [image] would turn off the settings on the kernel's command line.
	images := s.Images
	if images.PolicyURI != "" || images.Policy != "" || images.CredentialsURI != "" || len(images.CAs) > 0 {
		t.table("[image]")
		t.set("image_security_policy_uri", images.PolicyURI)
		t.set("image_security_policy", images.Policy)
		t.set("authenticated_registry_credentials_uri", images.CredentialsURI)
		t.setList("extra_root_certificates", images.CAs)
	}
	if images.Proxy != (Proxy{}) {
		t.table("[image.image_pull_proxy]")
		t.set("https_proxy", images.Proxy.HTTPS)
		t.set("http_proxy", images.Proxy.HTTP)
		t.set("no_proxy", images.Proxy.Except)
	}
	for _, registry := range images.Registries {
		t.table("[[image.registry_config.registry]]")
		t.set("prefix", registry.Source)
		t.set("location", registry.Source)
		for _, mirror := range registry.Mirrors {
			t.table("[[image.registry_config.registry.mirror]]")
			t.set("location", mirror)
			fmt.Fprintf(&t, "insecure = %t\n", registry.Insecure)
		}
	}
	return t.String()
}

// tomlText leaves out a key that has no value.
type tomlText struct{ strings.Builder }

func (t *tomlText) table(heading string) {
	if t.Len() > 0 {
		t.WriteString("\n")
	}
	t.WriteString(heading + "\n")
}

func (t *tomlText) set(key, value string) {
	if value != "" {
		fmt.Fprintf(t, "%s = %s\n", key, quote(value))
	}
}

func (t *tomlText) setList(key string, values []string) {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = quote(value)
	}
	if len(values) > 0 {
		fmt.Fprintf(t, "%s = [%s]\n", key, strings.Join(quoted, ", "))
	}
}

// quote writes a TOML string. Text of several lines keeps them, so that a certificate can be read.
func quote(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		isSyntax := r == '"' || r == '\'' || r == '\\'
		isControl := r < ' ' || r == 0x7f
		if isSyntax || isControl && r != '\n' {
			fmt.Fprintf(&escaped, `\u%04X`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	if strings.Contains(text, "\n") {
		return `"""` + "\n" + escaped.String() + `"""`
	}
	return `"` + escaped.String() + `"`
}
