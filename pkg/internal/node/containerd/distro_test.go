package containerd

import (
	"errors"
	"strings"
	"testing"
	"text/template"
)

const (
	k3sImport = "imports = [\"" + k3sDir + "config-v3.toml.d/*.toml\"]\n"
	k3sTables = "[plugins.'io.containerd.cri.v1.images']\n  disable_snapshot_annotations = true\n" +
		"[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc]\n  runtime_type = \"io.containerd.runc.v2\"\n"
	k3sBase3 = "version = 3\n" + k3sTables
	k3sBase2 = "version = 2\n[" + cri2 + ".containerd]\n  disable_snapshot_annotations = true\n" +
		"[" + cri2 + ".containerd.runtimes.runc]\n  runtime_type = \"io.containerd.runc.v2\"\n"
	customTemplate = `{{- /* Mine. */ -}}
{{ template "base" . }}
{{range $name, $address := .Mirrors}}
[proxy_plugins."{{$name}}"]
  type = "snapshot"
  address = {{ printf "%q"
     $address }}
{{end -}}`
)

// render does what k3s does at each start.
func render(text, base string) (string, error) {
	templates := template.New("user")
	template.Must(templates.New("base").Parse(base))
	if _, err := templates.Parse(text); err != nil {
		return "", err
	}
	var out strings.Builder
	err := templates.Execute(&out, struct{ Mirrors map[string]string }{map[string]string{"a": "/a.sock", "b": "/b.sock"}})
	return out.String(), err
}

func (n *node) startK3s(name, base string) {
	n.t.Helper()
	rendered, err := render(n.files()[k3sDir+name], base)
	n.must(err)
	n.write(k3sDir+"config.toml", rendered)
}

func TestK3sThatImportsGetsOnlyADropIn(t *testing.T) {
	content := files{k3sDir + "config.toml": "version = 3\n" + k3sImport + k3sTables}
	n := newNode(t, "2.1.5-k3s1", content)
	if plan := n.configure(full); len(plan.Edits) != 1 {
		t.Errorf("%d edits", len(plan.Edits))
	}
	n.expect(k3sDir+"config-v3.toml.d/99-ccruntime.toml", map[string]any{cri3 + qemuKey: qemuV2, images3 + ".disable_snapshot_annotations": false})
	n.remove()
	n.expectFiles(content)
}

func TestK3sThatDoesNotImportGetsATemplate(t *testing.T) {
	for _, c := range []struct{ name, binary, base, file, template, table string }{
		{"containerd 2", "2.1.4-k3s1", k3sBase3, "config-v3.toml.tmpl", "", cri3},
		{"containerd 1.7", "1.7.23-k3s2", k3sBase2, "config.toml.tmpl", "", cri2},
		{"the admin's logic", "2.1.4-k3s1", k3sBase3, "config-v3.toml.tmpl", customTemplate, cri3},
		{"a version 2 template is not hidden", "2.1.4-k3s1", k3sBase2, "config.toml.tmpl", customTemplate, cri2},
	} {
		for _, started := range []bool{true, false} {
			t.Run(c.name, func(t *testing.T) {
				n := newNode(t, c.binary, nil)
				if c.template != "" {
					n.write(k3sDir+c.file, c.template)
				}
				if started {
					n.write(k3sDir+"config.toml", c.base)
				}
				before := n.files()
				plan := n.configure(qemu)
				got := n.files()[k3sDir+c.file]
				extendsBase := strings.HasPrefix(got, c.template) && strings.Contains(got, baseCall)
				if len(plan.Edits) != 1 || !extendsBase || strings.Contains(got, "runc") {
					t.Errorf("%d edits, and the template is:\n%s", len(plan.Edits), got)
				}

				n.startK3s(c.file, c.base)
				n.expect(k3sDir+"config.toml",
					map[string]any{c.table + qemuKey: qemuV2, c.table + ".containerd.runtimes.runc.runtime_type": "io.containerd.runc.v2"})
				if plan := n.configure(qemu); len(plan.Edits) > 0 {
					t.Error("k3s would restart again")
				}
				n.remove()
				before[k3sDir+"config.toml"] = n.files()[k3sDir+"config.toml"]
				n.expectFiles(before)
			})
		}
	}
}

func TestAFrozenTemplateIsExtendedInItsOwnSchema(t *testing.T) {
	n := newNode(t, "2.1.4-k3s1", files{k3sDir + "config.toml.tmpl": k3sBase3, k3sDir + "config.toml": k3sBase3})
	n.configure(full)
	n.expect(k3sDir+"config.toml.tmpl", map[string]any{cri3 + qemuKey: qemuV2, images3 + ".disable_snapshot_annotations": false})
}

func TestOurTemplateOutlivesAK3sUpgradeThatBringsTheImport(t *testing.T) {
	n := newNode(t, "2.1.4-k3s1", files{k3sDir + "config.toml": k3sBase3})
	n.configure(full)
	n.expect(k3sDir+"config-v3.toml.d/99-ccruntime.toml", map[string]any{images3 + ".disable_snapshot_annotations": false})
	for _, base := range []string{k3sBase3, "version = 3\n" + k3sImport + k3sTables} {
		n.startK3s("config-v3.toml.tmpl", base)
		n.expect(k3sDir+"config.toml", map[string]any{cri3 + ".containerd.runtimes.kata-qemu-tdx.snapshotter": "nydus"})
		if plan := n.configure(full); len(plan.Unavailable) > 0 {
			t.Errorf("unavailable: %v", plan.Unavailable)
		}
	}
}

func TestOldK3sLosesOnlyGuestPull(t *testing.T) {
	n := newNode(t, "1.7.23-k3s2", files{k3sDir + "config.toml": k3sBase2})
	plan := n.configure(full)
	expectMention(t, plan.Unavailable["kata-qemu-tdx"], "disable_snapshot_annotations", "1.31.6")
	n.startK3s("config.toml.tmpl", k3sBase2)
	n.expect(k3sDir+"config.toml", map[string]any{cri2 + qemuKey: qemuV2, "proxy_plugins.nydus.type": nil})
}

func TestABrokenTemplateIsRefused(t *testing.T) {
	_, err := newNode(t, "2.1.4-k3s1", files{k3sDir + "config-v3.toml.tmpl": baseCall + "{{ if .X }}"}).plan(qemu)
	if refusal, ok := errors.AsType[*ConfigError](err); !ok || refusal.Path != k3sDir+"config-v3.toml.tmpl" {
		t.Errorf("got %v", err)
	}
}

func TestTextStaysTextInATemplate(t *testing.T) {
	const hostile = "/x\"\n[evil] {{ fail }} ${HOME} \\ # ccruntime"
	n := newNode(t, "2.1.4-k3s1", nil)
	n.configure(Want{Handlers: []Handler{{Name: "kata-a.b", Config: hostile}}})
	n.startK3s("config-v3.toml.tmpl", k3sBase3)
	n.expect(k3sDir+"config.toml", map[string]any{cri3 + `.containerd.runtimes."kata-a.b".options.ConfigPath`: hostile})
}

func TestK0sGetsASnippetOfItsVersion(t *testing.T) {
	const snippet = "/etc/k0s/containerd.d/99-ccruntime.toml"
	content := files{"/etc/k0s/containerd.toml": "# k0s_managed=true\nversion = 2\nimports = ['/run/k0s/containerd-cri.toml']\n",
		"/etc/k0s/containerd.d/mine.toml": adminConfig}
	n := newNode(t, "1.7.27", content)
	plan := n.configure(qemu)
	expectMention(t, strings.Join(plan.Warnings, "\n"), "k0s 1.36")
	n.expect(snippet, map[string]any{"version": int64(2), cri2 + qemuKey: qemuV2})

	n.runtime = "containerd://2.3.0"
	if plan := n.configure(qemu); len(plan.Warnings) > 0 {
		t.Errorf("warnings: %v", plan.Warnings)
	}
	n.expect(snippet, map[string]any{"version": int64(3), cri3 + qemuKey: qemuV2})
	n.remove()
	n.expectFiles(content)
}

func TestMicroK8sKeepsItsVariablesAndItsOwnKataHandler(t *testing.T) {
	const source = "/var/snap/microk8s/7/args/containerd-template.toml"
	content := files{
		"/var/snap/microk8s/current":                "-> 7",
		"/var/snap/microk8s/7/args/containerd.toml": "version = 2\n",
		source: "version = 2\n[" + cri2 + ".containerd]\nsnapshotter = \"${SNAPSHOTTER}\"\n[" +
			cri2 + ".containerd.runtimes.kata]\nruntime_type = \"io.containerd.kata.v2\"\n",
	}
	n := newNode(t, "1.6.36", content)
	n.configure(qemu)
	n.expect(source, map[string]any{cri2 + qemuKey: qemuV2, cri2 + ".containerd.snapshotter": "${SNAPSHOTTER}",
		cri2 + ".containerd.runtimes.kata.runtime_type": "io.containerd.kata.v2"})
	n.remove()
	n.expectFiles(content)
}

// containerd 1.7 has no import to fall back on, and nothing says which branches k3s takes until it has rendered the template.
func TestTemplateLogicOnOldK3sIsEditedOrCostsOnlyGuestPull(t *testing.T) {
	const table, name = "[" + cri2 + ".containerd]\n", "  " + disableAnnotations + " = "
	for tables, keepsClass := range map[string]bool{
		table + name + "{{ len .Mirrors | eq 2 }}\n":                                     true,
		table + name + "{{ if .Mirrors }}true{{ else }}false{{ end }}\n":                 true,
		table + "{{ if .Mirrors }}" + name + "true{{ end }}\n":                           false,
		"{{ if .Mirrors }}\n" + table + name + "true\n{{ end }}\n":                       false,
		table + name + "true\n" + discardLayers + " = {{ len .Mirrors | eq 2 }} # why\n": true,
	} {
		n := newNode(t, "1.7.23-k3s2", files{k3sDir + "config.toml.tmpl": "version = 2\n" + tables})
		before := n.files()
		plan := n.configure(full)
		rendered, err := render(n.files()[k3sDir+"config.toml.tmpl"], "")
		n.must(err)
		expectValues(t, rendered, map[string]any{cri2 + qemuKey: qemuV2, cri2 + ".containerd." + disableAnnotations: !keepsClass})
		if _, leftOut := plan.Unavailable["kata-qemu-tdx"]; leftOut == keepsClass || strings.Contains(rendered, "\n"+discardLayers+" = true") {
			t.Errorf("left out: %v, with:\n%s", plan.Unavailable, rendered)
		}
		n.remove()
		n.expectFiles(before)
	}
}
