package machineconfig

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ignition "github.com/coreos/ignition/v2/config/v3_5"
	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/vincent-petithory/dataurl"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/machineconfigs"
	"github.com/ccruntime/ccruntime/pkg/internal/model/hostpath"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

var plain = nodespec.Spec{Version: 1, PayloadImage: "r.example/payload:1", Classes: []nodespec.Class{{Name: "kata-qemu"}}}

func everything() nodespec.Spec {
	spec := plain
	spec.InstallerImage, spec.GuestKernelImage = "r.example/own:1", "r.example/kernel:1"
	spec.Classes = []nodespec.Class{{Name: "kata-qemu", KataConfig: "# $(reboot) %n \"'\t\u0085\u2028é \n---\n[runtime]\r\n"}}
	spec.KernelArguments = []string{"nohibernate", "1", "on"}
	spec.SubIDs = []nodespec.SubIDRange{{User: "core", Start: 100000, Count: 10}, {User: "containers", Start: 200000, Count: 65536}}
	return spec
}

func build(t *testing.T, spec nodespec.Spec, o Options) *mcfgv1.MachineConfig {
	t.Helper()
	config, err := Build(spec, o)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// contents returns the files by path and the units by name. It fails on what the MCO rejects.
func contents(t *testing.T, config *mcfgv1.MachineConfig) map[string]string {
	t.Helper()
	parsed, _, err := ignition.ParseCompatibleVersion(config.Spec.Config.Raw)
	if err != nil {
		t.Fatal(err)
	}
	if storage := parsed.Storage; len(storage.Links)+len(storage.Directories)+len(parsed.KernelArguments.ShouldExist) > 0 {
		t.Errorf("the MCO cannot reconcile %+v", storage)
	}
	found := map[string]string{}
	for _, file := range parsed.Storage.Files {
		url, err := dataurl.DecodeString(*file.Contents.Source)
		if err != nil || len(file.Append) > 0 || *file.Mode > 0o777 || !strings.HasPrefix(file.Path, "/etc/") {
			t.Fatalf("the MCO cannot write %s: %v", file.Path, err)
		}
		if *file.Contents.Compression == "gzip" {
			unzipped, err := gzip.NewReader(bytes.NewReader(url.Data))
			if err == nil {
				url.Data, err = io.ReadAll(unzipped)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		found[file.Path] = string(url.Data)
	}
	for _, unit := range parsed.Systemd.Units {
		found[unit.Name] = *unit.Contents
	}
	return found
}

func TestUsersTextReachesOnlyDataFiles(t *testing.T) {
	spec := everything()
	config := build(t, spec, Options{InstallerImage: "r.example/loses:1"})
	got := contents(t, config)
	for name, want := range map[string]string{
		hostpath.NodeSpec:           string(spec.Encode()),
		imagesPath:                  "installer r.example/own:1\npayload r.example/payload:1\nkernel r.example/kernel:1\n",
		"/etc/subuid":               "core:100000:10\ncontainers:200000:65536\n",
		"/etc/subgid":               "core:100000:10\ncontainers:200000:65536\n",
		bootScriptPath:              machineconfigs.BootScript,
		"ccruntime-install.service": machineconfigs.InstallService,
		"ccruntime-retry.service":   machineconfigs.RetryService,
		"ccruntime-retry.timer":     machineconfigs.RetryTimer,
	} {
		if diff := cmp.Diff(want, got[name]); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if !slices.Equal(config.Spec.KernelArguments, spec.KernelArguments) {
		t.Errorf("kernel arguments: %q", config.Spec.KernelArguments)
	}
	if bytes.Contains(config.Spec.Config.Raw, []byte("gzip")) {
		t.Error("a file is compressed")
	}
}

func TestNothingIsTakenOverUnasked(t *testing.T) {
	config := build(t, plain, Options{})
	if _, has := contents(t, config)["/etc/subuid"]; has || len(config.Spec.KernelArguments)+len(config.Spec.Extensions) > 0 {
		t.Errorf("got %+v", config.Spec)
	}
}

func TestOSNativeAsksForTheExtensionAndNoPayload(t *testing.T) {
	config := build(t, nodespec.Spec{Version: 1, OSNative: true, Classes: plain.Classes}, Options{InstallerImage: "r.example/i:1"})
	if images := contents(t, config)[imagesPath]; images != "installer r.example/i:1\n" || !slices.Equal(config.Spec.Extensions, []string{"sandboxed-containers"}) {
		t.Errorf("got images %q and extensions %q", images, config.Spec.Extensions)
	}
}

func TestTheRoleChangesOnlyTheMetadata(t *testing.T) {
	worker, infra := build(t, plain, Options{}), build(t, plain, Options{Role: "infra"})
	if diff := cmp.Diff(worker.Spec, infra.Spec); diff != "" {
		t.Error(diff)
	}
	if infra.Name != "51-ccruntime-infra" || infra.Labels["machineconfiguration.openshift.io/role"] != "infra" {
		t.Errorf("got %+v", infra.ObjectMeta)
	}
}

func TestWhatCannotBeBuiltIsRefused(t *testing.T) {
	huge, injected := plain, plain
	huge.Classes = []nodespec.Class{{Name: "kata-qemu", KataConfig: strings.Repeat("x", MaxBytes)}}
	injected.PayloadImage = "r.example/a\ninstaller r.example/b"
	for want, tt := range map[string]struct {
		spec nodespec.Spec
		Options
	}{
		"over the limit":          {spec: huge},
		"payload image":           {spec: injected},
		"installer image":         {plain, Options{InstallerImage: "--privileged"}},
		"not a pool's name":       {plain, Options{Role: "../worker"}},
		`"4.11" is not supported`: {plain, Options{OpenShiftVersion: "4.11"}},
		`"4.24" is not supported`: {plain, Options{OpenShiftVersion: "4.24"}},
		`"6.0" is not supported`:  {plain, Options{OpenShiftVersion: "6.0"}},
		`"new" is not supported`:  {plain, Options{OpenShiftVersion: "new"}},
	} {
		if _, err := Build(tt.spec, tt.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTheButaneProgramAgreesForEveryOpenShift(t *testing.T) {
	program := filepath.Join(t.TempDir(), "butane")
	if out, err := exec.Command("go", "build", "-o", program, "github.com/coreos/butane/internal").CombinedOutput(); err != nil {
		t.Fatalf("building butane: %v\n%s", err, out)
	}
	for minor := OldestMinor; minor <= NewestMinor; minor++ {
		options := Options{OpenShiftVersion: fmt.Sprintf("4.%d.3", minor)}
		t.Run(options.OpenShiftVersion, func(t *testing.T) {
			source, err := Butane(everything(), options)
			if err != nil {
				t.Fatal(err)
			}
			run := exec.Command(program, "--strict")
			run.Stdin, run.Stderr = bytes.NewReader(source), t.Output()
			out, err := run.Output()
			if err != nil {
				t.Fatal(err)
			}
			theirs, ours := &mcfgv1.MachineConfig{}, build(t, everything(), options)
			if err := yaml.UnmarshalStrict(out, theirs); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(contents(t, theirs), contents(t, ours)); diff != "" {
				t.Error(diff)
			}
			if !cmp.Equal(theirs.ObjectMeta, ours.ObjectMeta) || !slices.Equal(theirs.Spec.KernelArguments, ours.Spec.KernelArguments) {
				t.Errorf("butane gave %+v", theirs)
			}
			accepted := map[bool]string{true: "3.5.0", false: "3.4.0"}[minor >= 19]
			if minor <= 13 {
				accepted = "3.2.0"
			}
			if !bytes.Contains(ours.Spec.Config.Raw, []byte(`"version":"`+accepted+`"`)) {
				t.Errorf("this MCO needs Ignition %s, got %.60s", accepted, ours.Spec.Config.Raw)
			}
		})
	}
}
