//go:build e2e

package hosts_test

import (
	"slices"
	"strings"
	"testing"
	"text/template"
)

const (
	k3sConfig   = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
	k3sTemplate = k3sConfig + ".tmpl"

	images2 = `[plugins."io.containerd.grpc.v1.cri".containerd]` + "\n"
	images3 = `[plugins."io.containerd.cri.v1.images"]` + "\n"
	runc2   = `[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]` + "\nruntime_type = 'io.containerd.runc.v2'\n"
)

// startK3s renders the template, as k3s does at each start.
func (h *host) startK3s() {
	h.t.Helper()
	parsed, err := template.New("").Parse(h.read(k3sTemplate))
	h.must(err)
	var rendered strings.Builder
	h.must(parsed.Execute(&rendered, struct {
		Level, Line  string
		Plain, Other bool
	}{Level: "info", Line: "disable_snapshot_annotations = true", Plain: true}))
	h.write(k3sConfig, rendered.String())
}

func TestATemplateRendersWithOurValues(t *testing.T) {
	const key = "  disable_snapshot_annotations = "
	for title, tables := range map[string]string{
		"a value from an action":           "",
		"a choice of values":               images2 + key + "{{ if .Other }}false{{ else }}true{{ end }}\n",
		"a key in each branch":             images2 + "{{ if .Other }}\n" + key + "true\n{{ else }}\n" + key + "true\n{{ end }}\n",
		"a table in a branch that is used": "{{- if .Plain }}\n" + images2 + key + "{{ .Plain }}\n{{- end }}\n",
		"a key in a branch that is not":    images2 + "{{ if .Other }}\n" + key + "true\n{{ end }}\n",
		"a key between actions":            images2 + "{{ if .Plain }}" + key + "true{{ end }}\n",
		"an action that trims the line":    images2 + key + "{{ .Plain -}}\n\n{{ \"\\n\" }}\n",
		"an action of several lines":       images2 + key + "{{\n .Plain }}\n",
		"a whole line from an action":      images2 + "{{ .Line }}\n",
		"discarded layers":                 images2 + "  discard_unpacked_layers = {{ .Plain }}\n",
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, "templated-value", "2.2")
			if tables != "" {
				h.write(k3sTemplate, "version = 2\n"+tables+runc2)
			}
			h.startK3s()
			before := h.files()
			h.install(qemu, nydus)
			h.startK3s()
			h.expectGuestPull(h.expectHandlers(k3sConfig, "kata-qemu", "kata-qemu-coco-dev"))
			if got := h.ok("apply", qemu, nydus); got.Changed {
				t.Errorf("k3s would restart again, for %q", got.Changes)
			}
			h.ok("remove")
			h.startK3s()
			h.expectFiles(before)
		})
	}
}

func TestMixedVersionsAreReadAsContainerdReadsThem(t *testing.T) {
	for title, more := range map[string]string{
		"only the new names":   "",
		"a new image option":   images3 + "discard_unpacked_layers = true\n",
		"old and new runtimes": images2 + "discard_unpacked_layers = true\n" + runc2,
	} {
		for _, classes := range [][]string{{qemu, nydus}, {nydus}} {
			t.Run(title, func(t *testing.T) {
				t.Parallel()
				h := newHost(t, "mixed-schema", "2.2")
				h.write(configFile, h.read(configFile)+more)
				before := h.files()
				h.install(classes...)
				got := h.expectHandlers(configFile, []string{"kata-qemu", "kata-qemu-coco-dev"}[2-len(classes):]...)
				h.expectHostsSettings(got)
				h.expectGuestPull(got)
				h.ok("remove")
				h.expectFiles(before)
			})
		}
	}
}

func TestNewImageOptionsBesideOldRuntimesAreSeen(t *testing.T) {
	h := plainHost(t, "2.2")
	h.write(configFile, h.read(configFile)+images3+"discard_unpacked_layers = true\n")
	h.install(nydus)
	h.expectGuestPull(h.expectHandlers(configFile, "kata-qemu-coco-dev"))
}

func TestAnotherToolsLaterFileIsNeitherEditedNorObeyed(t *testing.T) {
	const defaults = "version = 3\n" + images3 + "disable_snapshot_annotations = true\ndiscard_unpacked_layers = true\n"
	for _, other := range []string{"/etc/containerd/conf.d/99-nvidia.toml", "/etc/containerd/conf.d/zzz.toml", "/etc/other/a.toml"} {
		t.Run(other, func(t *testing.T) {
			t.Parallel()
			h := plainHost(t, "2.2")
			h.write(configFile, "version = 3\nimports = ['/etc/containerd/conf.d/*.toml', '/etc/other/*.toml']\n")
			h.write(other, defaults)
			before := h.files()
			h.install(qemu, nydus)
			h.expectGuestPull(h.expectHandlers(configFile, "kata-qemu", "kata-qemu-coco-dev"))
			if h.read(other) != defaults {
				t.Error("the other tool's file was edited")
			}
			h.ok("remove")
			h.expectFiles(before)
		})
	}
}

func TestAFileThatAlwaysLoadsLastCostsOnlyItsClasses(t *testing.T) {
	h := plainHost(t, "2.2")
	h.write(configFile, "version = 3\nimports = ['conf.d/*.toml']\n")
	h.write("/etc/containerd/conf.d/zz.toml", "version = 3\nimports = ['/etc/last.toml']\n")
	h.write("/etc/last.toml", "version = 3\n"+images3+"disable_snapshot_annotations = true\n")
	got := h.ok("apply", qemu, nydus)
	if !slices.Equal(got.ready(), []string{"kata-qemu"}) || !strings.Contains(got.Classes[1].Message, "/etc/last.toml") {
		t.Errorf("got %+v", got.Classes)
	}
	h.expectHandlers(configFile, "kata-qemu")
}
