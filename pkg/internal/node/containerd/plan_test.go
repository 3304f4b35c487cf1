package containerd

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/node/tomledit"
)

const adminConfig = `# Keep me.
version = 2

[plugins.'io.containerd.internal.v1.tracing']
  sampling_ratio = 1.0 # not 1

[ plugins . "io.containerd.grpc.v1.cri" . 'containerd' ]
  discard_unpacked_layers   =   true # as on GKE and kind

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = 'io.containerd.runc.v2'
  options = { SystemdCgroup = true }

[plugins."io.containerd.grpc.v1.cri".registry.mirrors."docker.io"]
  endpoint = [
    "https://mirror.example", # first
  ]
`

func TestRemovalGivesBackTheOriginalBytes(t *testing.T) {
	for name, content := range map[string]files{
		"comments, floats and odd quoting":  {configFile: adminConfig},
		"CRLF":                              {configFile: strings.ReplaceAll(adminConfig, "\n", "\r\n")},
		"no final line end":                 {configFile: strings.TrimSpace(adminConfig)},
		"a key to replace on the last line": {configFile: "version = 2\r\n[debug]\r\nlevel = '''\r\ninfo'''"},
		"a byte order mark":                 {configFile: tomledit.ByteOrderMark + adminConfig},
		"dotted keys":                       {configFile: "version = 2\ndebug.format = 'json'\n[" + cri2 + "]\ncontainerd.snapshotter = 'native'\n"},
		"a header in a string":              {configFile: "version = 2\nnote = '''\n[debug]\nimports = []\n'''\n"},
		"an empty runc table":               {configFile: "version = 2\n[" + cri2 + ".containerd.runtimes.runc]\n"},
		"tables of another version":         {configFile: strings.Replace(adminConfig, "version = 2", "", 1)},
		"an empty file":                     {configFile: ""},
		"no file":                           {},
		"an absolute link":                  {configFile: "-> /srv/c.toml", "/srv/c.toml": adminConfig},
		"a linked directory":                {"/etc/containerd": "-> ../srv", "/srv/config.toml": adminConfig},
		"a link to no file":                 {configFile: "-> ../missing.toml"},
		"a circular import":                 {configFile: "imports = ['config.toml']\n" + adminConfig},
	} {
		for _, version := range []string{"1.6.20", "1.7.27", "2.2.1"} {
			t.Run(name+" on "+version, func(t *testing.T) {
				n := newNode(t, version, content)
				if plan := n.configure(full); len(plan.Edits) == 0 {
					t.Fatal("nothing was edited")
				}
				for name, text := range content {
					got := n.files()[name]
					if strings.HasPrefix(text, "-> ") && got != text {
						t.Errorf("the link %s was replaced", name)
					}
					if strings.Contains(text, "\r\n") && strings.Count(got, "\n") != strings.Count(got, "\r\n") {
						t.Errorf("%s has mixed line ends", name)
					}
				}
				n.remove()
				n.expectFiles(content)
			})
		}
	}
}

func TestOnContainerd1HandlersAreAppendedToTheFileThatLastHasTheCRISection(t *testing.T) {
	root := "version = 2\nimports = ['/etc/cri/*.toml']\n[" + cri2 + "]\nsandbox_image = 'lost anyway'\n"
	n := newNode(t, "1.7.27", files{configFile: root, "/etc/cri/a.toml": adminConfig, "/etc/cri/b.toml": "version = 2\noom_score = 1\n"})
	plan := n.configure(qemu)
	if len(plan.Edits) != 1 || !strings.HasPrefix(n.files()["/etc/cri/a.toml"], adminConfig) {
		t.Errorf("edits: %s", plan.Edits[0].Path)
	}
	table := cri2 + ".containerd.runtimes.kata-qemu."
	n.expect("/etc/cri/a.toml", map[string]any{
		table + "runtime_type": qemuV2, table + "runtime_path": "/opt/kata/bin/containerd-shim-kata-v2",
		table + "options.ConfigPath": "/opt/kata/kata-qemu.toml", table + "privileged_without_host_devices": true,
		table + "pod_annotations": []any{"io.katacontainers.config.*", "io.katacontainers.container.*"}, table + "snapshotter": nil,
	})
}

func TestAFileThatIsNoLongerImportedIsCleanedToo(t *testing.T) {
	n := newNode(t, "1.7.27", files{configFile: "version = 2\nimports = ['a.toml']\n", "/etc/containerd/a.toml": adminConfig})
	n.configure(qemu)
	n.write(configFile, "version = 2\n")
	n.remove()
	n.expectFiles(files{configFile: "version = 2\n", "/etc/containerd/a.toml": adminConfig})
}

func TestImportsAreExtended(t *testing.T) {
	const ours = "/etc/containerd/conf.d/*-ccruntime.toml"
	for imports, want := range map[string][]any{
		``:                          {ours},
		`imports = []`:              {ours},
		"imports = [ # none\n]":     {ours},
		`imports = ["/foo/*.toml"]`: {"/foo/*.toml", ours},
		"imports = [\n  '/foo/*.toml', # one\n  '/bar/*.toml',\n]": {"/foo/*.toml", "/bar/*.toml", ours},
		`imports = ["/etc/containerd/conf.d/*.toml"]`:              {"/etc/containerd/conf.d/*.toml"},
		`"imports" = ['./conf.d/*']`:                               {"./conf.d/*"},
	} {
		t.Run(imports, func(t *testing.T) {
			content := files{configFile: "version = 3\n" + imports + "\n"}
			n := newNode(t, "2.1.4", content)
			plan := n.configure(qemu)
			n.expect(configFile, map[string]any{"imports": want})
			n.expect(dropIn, map[string]any{cri3 + qemuKey: qemuV2})
			if plan.Edits[0].Path != dropIn {
				t.Errorf("%s is written before the file that it imports", plan.Edits[0].Path)
			}
			n.remove()
			n.expectFiles(content)
		})
	}
}

func TestEachVersionGetsItsTable(t *testing.T) {
	for _, c := range []struct {
		binary, config, file, table string
		version                     any
	}{
		{"1.6.20", "", configFile, "plugins.cri", nil},
		{"1.7.27", "version = 1", configFile, "plugins.cri", int64(1)},
		{"1.7.27", "version = 2", configFile, cri2, int64(2)},
		{"2.0.4", "version = 2", dropIn, cri2, int64(2)},
		{"2.2.1", "version = 3", dropIn, cri3, int64(3)},
		{"2.3.0", "version = 3", dropIn, cri3, int64(3)},
		{"2.4.2", "version = 4", dropIn, cri3, int64(4)},
	} {
		t.Run(c.binary+" "+c.config, func(t *testing.T) {
			n := newNode(t, c.binary, files{configFile: c.config + "\n"})
			n.configure(qemu)
			n.expect(c.file, map[string]any{c.table + qemuKey: qemuV2, "version": c.version})
		})
	}
}

func TestAFileThatWeMakeKeepsRunc(t *testing.T) {
	for binary, table := range map[string]string{"1.7.27": cri2, "2.2.1": cri3} {
		n := newNode(t, binary, nil)
		n.configure(qemu)
		runc := map[string]any{table + ".containerd.runtimes.runc.runtime_type": "io.containerd.runc.v2"}
		n.expect(configFile, runc)

		n.write(configFile, n.files()[configFile]+"["+table+".containerd.runtimes.runc.options]\nSystemdCgroup = true\n")
		n.remove()
		maps.Copy(runc, map[string]any{table + qemuKey: nil, table + ".containerd.runtimes.runc.options.SystemdCgroup": true})
		n.expect(configFile, runc)
	}
}

func TestWhatCannotBeExtendedIsRefused(t *testing.T) {
	for _, c := range []struct {
		binary     string
		content    files
		path, word string
	}{
		{"2.4.2", files{configFile: "version = 5"}, configFile, "version = 5"},
		{"2.4.2", files{configFile: "version = '3'"}, configFile, "versions 1 to 4"},
		{"1.7.27", files{configFile: "version = 3"}, configFile, "1.7.27 cannot read"},
		{"2.2.1", files{configFile: "version = 4"}, configFile, "2.2.1 cannot read"},
		{"1.7.27", files{configFile: "version = 2\n[broken"}, configFile, "line 2"},
		{"1.7.27", files{configFile: "disabled_plugins = ['cri']"}, configFile, "disabled_plugins"},
		{"2.2.1", files{configFile: "version = 3\nimports = ['gone.toml']"}, "/etc/containerd/gone.toml", "does not exist"},
		{"1.7.27", files{configFile: "version = 2\n[" + cri2 + ".containerd]\nruntimes = { runc = { runtime_type = 'x' } }"}, configFile, "inline tables"},
		{"2.2.1", files{configFile + "/directory": ""}, configFile, "cannot be read"},
	} {
		t.Run(c.word, func(t *testing.T) {
			n := newNode(t, c.binary, c.content)
			_, err := n.plan(full)
			refusal, ok := errors.AsType[*ConfigError](err)
			explains := ok && refusal.Path == c.path && strings.Contains(refusal.Problem, c.word)
			if !explains || strings.Contains(err.Error(), n.root) {
				t.Errorf("got %v", err)
			}
			n.remove()
			n.expectFiles(c.content)
		})
	}
}

func TestAnOptionThatIsTurnedOffLeavesNothing(t *testing.T) {
	for _, version := range []string{"1.7.27", "2.2.1"} {
		fresh, used := newNode(t, version, files{configFile: adminConfig}), newNode(t, version, files{configFile: adminConfig})
		fresh.configure(qemu)
		used.configure(full)
		used.configure(qemu)
		used.expectFiles(fresh.files())
	}
}

func TestLaterEditsSurvive(t *testing.T) {
	const appended = "\n# Mine.\n[metrics]\naddress = '127.0.0.1:1338'\n"
	edit := func(text string) string { return strings.Replace(text, "1.0", "0.5", 1) + appended }
	for _, version := range []string{"1.7.27", "2.2.1"} {
		n := newNode(t, version, files{configFile: adminConfig})
		n.configure(full)
		n.write(configFile, edit(n.files()[configFile]))
		if plan := n.configure(full); len(plan.Edits) > 0 {
			t.Errorf("%s: an edit of the admin's makes us restart containerd", version)
		}
		n.remove()
		n.expectFiles(files{configFile: edit(adminConfig)})
	}
}

func TestEditsAmongOurLines(t *testing.T) {
	for _, c := range []struct{ name, binary, old, replacement, want string }{
		{"an import beside ours", "2.2.1", `.toml"]`, `.toml", "/mine/*"]`, "imports = [ \"/mine/*\"]\n" + adminConfig},
		{"a key in a table that we opened", "1.7.27", "[debug] # ccruntime\n",
			"[debug] # ccruntime\nformat = 'json'\n", adminConfig + "[debug]\nformat = 'json'\n"},
		{"a key in our handler", "1.7.27", "kata-qemu] # ccruntime\n", "kata-qemu] # ccruntime\nsandboxer = 'x'\n", adminConfig},
		{"their value for ours", "1.7.27", "discard_unpacked_layers = false # ccruntime", "discard_unpacked_layers = false",
			strings.Replace(adminConfig, "  discard_unpacked_layers   =   true # as on GKE and kind\n",
				"#ccruntime-was#   discard_unpacked_layers   =   true # as on GKE and kind\ndiscard_unpacked_layers = false\n", 1)},
	} {
		t.Run(c.name, func(t *testing.T) {
			n := newNode(t, c.binary, files{configFile: adminConfig})
			n.configure(full)
			expectMention(t, n.files()[configFile], c.old)
			n.write(configFile, strings.Replace(n.files()[configFile], c.old, c.replacement, 1))
			n.remove()
			n.expectFiles(files{configFile: c.want})
		})
	}
}

func TestOurTablesAreFoundAfterAToolDropsTheComments(t *testing.T) {
	n := newNode(t, "1.7.27", files{configFile: adminConfig})
	n.configure(qemu)
	n.write(configFile, regexp.MustCompile(`(?m)^# ccruntime: .*\n| # ccruntime$`).ReplaceAllString(n.files()[configFile], ""))
	if plan := n.configure(qemu); len(plan.Edits) > 0 {
		t.Error("containerd would restart for comments")
	}
	n.remove()
	n.expectFiles(files{configFile: adminConfig})
}

func TestGuestPull(t *testing.T) {
	t.Run("version 2 in place", func(t *testing.T) {
		n := newNode(t, "1.7.27", files{configFile: adminConfig})
		plan := n.configure(full)
		expectMention(t, strings.Join(plan.Warnings, "\n"), configFile, "discard_unpacked_layers", "new pull")
		n.expect(configFile, map[string]any{
			cri2 + ".containerd.discard_unpacked_layers": false, cri2 + ".containerd.disable_snapshot_annotations": false,
			cri2 + ".containerd.runtimes.kata-qemu-tdx.snapshotter": "nydus", "debug.level": "debug",
			"proxy_plugins.nydus.type": "snapshot", "proxy_plugins.nydus.address": "/run/nydus/nydus.sock",
			"proxy_plugins.nydus.exports.root": "/var/lib/nydus",
		})
	})
	t.Run("version 3 by drop-in", func(t *testing.T) {
		n := newNode(t, "2.2.1", files{configFile: "version = 3\n"})
		if plan := n.configure(full); len(plan.Warnings) > 0 {
			t.Errorf("warnings: %v", plan.Warnings)
		}
		n.expect(dropIn, map[string]any{images3 + ".disable_snapshot_annotations": false, images3 + ".runtime_platforms.kata-qemu-tdx.snapshotter": "nydus"})
	})
	t.Run("containerd 1.6 loses only the class that needs it", func(t *testing.T) {
		n := newNode(t, "1.6.20", files{configFile: adminConfig})
		want := full
		want.Handlers = []Handler{handler("kata-qemu", "overlayfs"), handler("kata-qemu-tdx", "nydus")}
		plan := n.configure(want)
		expectMention(t, plan.Unavailable["kata-qemu-tdx"], "1.6.20", "1.7 or newer")
		n.expect(configFile, map[string]any{cri2 + qemuKey: qemuV2, "proxy_plugins.nydus.type": nil, cri2 + ".containerd.discard_unpacked_layers": true})
	})
	t.Run("another's snapshotter stays where ours would not replace it", func(t *testing.T) {
		n := newNode(t, "1.6.20", files{configFile: adminConfig + "[proxy_plugins.nydus]\naddress = '/theirs'\n"})
		n.configure(full)
		n.expect(configFile, map[string]any{cri2 + qemuKey: qemuV2, "proxy_plugins.nydus.address": "/theirs"})
	})
	t.Run("a snapshotter that nobody provides", func(t *testing.T) {
		plan := newNode(t, "2.2.1", nil).configure(Want{Handlers: full.Handlers})
		if slices.Contains(plan.Snapshotters, "nydus") || plan.DefaultSnapshotter != "overlayfs" {
			t.Errorf("the host has the snapshotters %q, and the default %s", plan.Snapshotters, plan.DefaultSnapshotter)
		}
	})
}

func TestAnotherInstallersEntriesAreRefusedOrAdopted(t *testing.T) {
	deployed := func(table, name string) string {
		table += ".containerd.runtimes." + name
		return "[" + table + "]\nruntime_path = \"/opt/kata/bin/containerd-shim-kata-v2\"\n[" + table + ".options]\nConfigPath = \"/opt/kata/c.toml\"\n"
	}
	const nydus, kataDeploy = "/etc/containerd/config.toml.d/nydus-snapshotter.toml", "/opt/kata/containerd/config.d/kata-deploy.toml"
	const proxy = "[proxy_plugins]\n  [proxy_plugins.nydus]\n\ttype = \"snapshot\"\n\taddress = \"/run/containerd-nydus/containerd-nydus-grpc.sock\"\n"
	for _, c := range []struct {
		name, binary, blamed string
		before, after        files
	}{
		{"in the file", "1.7.27", configFile,
			files{configFile: "imports = [\"" + nydus + "\"]\n" + adminConfig + deployed(cri2, "kata-qemu") + deployed(cri2, "kata-fc"), nydus: proxy},
			files{configFile: "imports = []\n" + adminConfig}},
		{"in a drop-in", "2.2.1", kataDeploy,
			files{configFile: "version = 3\nimports = [\n  '" + kataDeploy + "' # theirs\n  , '/mine/*'\n]\n",
				kataDeploy: deployed(cri3, "kata-fc") + "[debug]\nlevel = 'debug'\n"},
			files{configFile: "version = 3\nimports = [\n   # theirs\n   '/mine/*'\n]\n"}},
		{"in a frozen k3s template", "1.7.23-k3s2", k3sDir + "config.toml.tmpl",
			files{k3sDir + "config.toml.tmpl": adminConfig + deployed(cri2, "kata-qemu"), k3sDir + "config.toml": adminConfig + deployed(cri2, "kata-qemu")},
			files{k3sDir + "config.toml.tmpl": adminConfig, k3sDir + "config.toml": adminConfig + deployed(cri2, "kata-qemu")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			n := newNode(t, c.binary, c.before)
			_, err := n.plan(full)
			if refusal, ok := errors.AsType[*ForeignError](err); !ok || refusal.Path != c.blamed {
				t.Errorf("got %v", err)
			}
			n.remove()
			n.expectFiles(c.before)

			want := full
			want.Adopt = true
			if plan := n.configure(want); len(plan.Unavailable) > 0 {
				t.Errorf("unavailable: %v", plan.Unavailable)
			}
			n.remove()
			n.expectFiles(c.after)
		})
	}
}
