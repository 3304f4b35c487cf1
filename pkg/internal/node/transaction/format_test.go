package transaction

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/internal/node/containerd"
	"github.com/ccruntime/ccruntime/pkg/internal/node/snapshotter"
)

// version1Record is from an install on containerd that replaced one file, and
// an upgrade that was killed before it could restart the runtime.
//
//go:embed testdata/record-v1.json
var version1Record []byte

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMigrationLosesNothing(t *testing.T) {
	stored, err := decode(version1Record, true)
	must(t, err)
	encoded, err := encode(stored.Record)
	must(t, err)
	const (
		annotations = `"podAnnotations":["io.katacontainers.config.*","io.katacontainers.container.*"]`
		configs     = "/opt/kata/share/defaults/kata-containers/runtimes/"
	)
	var compact bytes.Buffer
	must(t, json.Compact(&compact, version1Record))
	migrated := strings.NewReplacer(
		`"version":1`, `"version":2`,
		`"configured":true`, `"phase":"restarting"`,
		`"nydus":true`, `"snapshotters":["nydus"]`,
		`"nydus":{`, `"snapshotters":{"nydus":{`,
		`["kata-qemu-coco-dev"]}`, `["kata-qemu-coco-dev"]}}`,
		`{"name":"kata-qemu-coco-dev","ready":true}]`, `{"name":"kata-qemu-coco-dev","ready":true,"snapshotter":"nydus"}],`+
			`"setups":{"kata-qemu-coco-dev":{"config":"`+configs+`qemu-coco-dev/configuration-qemu-coco-dev.toml",`+annotations+`}}`,
		`{"name":"kata-qemu","ready":true}]`, `{"name":"kata-qemu","ready":true}],`+
			`"setups":{"kata-qemu":{"config":"`+configs+`qemu/configuration-qemu.toml",`+annotations+`}}`,
	).Replace(compact.String())
	var got, want any
	must(t, errors.Join(json.Unmarshal(encoded, &got), json.Unmarshal([]byte(migrated), &want)))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Package startup writes these handlers into containerd's configuration, where no patterns would pass no annotation.
func TestHandlersThatWereStoredWithNoPatternsGetKatas(t *testing.T) {
	const repaired = `{"version":1,"install":{"classes":[{"name":"kata-qemu","ready":true}],"containerd":{"handlers":[{"name":"kata-qemu"}]}}}`
	stored, err := decode([]byte(repaired), false)
	must(t, err)
	if diff := cmp.Diff(containerd.KataAnnotations, stored.Install.Containerd.Handlers[0].PodAnnotations); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEveryVersion1StateHasAPhase(t *testing.T) {
	const plan, failure = `"next":{"revision":"2"}`, `,"failure":{"reason":"HostError"}`
	for _, test := range []struct {
		pending                   string
		withMarker, withoutMarker Phase
	}{
		{`"key":"2"`, Changing, Staging},
		{plan, Changing, UndoingChanges},
		{`"drop":[{"path":"/opt/kata/VERSION"}]`, Changing, UndoingChanges},
		{plan + failure, UndoingChanges, UndoingChanges},
		{plan + `,"configured":true`, Restarting, UndoingRestart},
		{plan + `,"configured":true` + failure, UndoingRestart, UndoingRestart},
		{plan + `,"configured":true,"committed":true`, Committed, Committed},
	} {
		for marker, want := range map[bool]Phase{true: test.withMarker, false: test.withoutMarker} {
			stored, err := decode([]byte(`{"version":1,"pending":{`+test.pending+`}}`), marker)
			must(t, err)
			if stored.Pending.Phase != want {
				t.Errorf("{%s} with marker=%t has the phase %s, want %s", test.pending, marker, stored.Pending.Phase, want)
			}
		}
	}
}

func TestEveryPhaseIsWrittenInVersion2AndReadBack(t *testing.T) {
	install := &Install{Revision: "1", Setups: map[string]Setup{"kata-qemu": {Config: "/c"}}}
	install.SetSnapshotter("nydus", &snapshotter.State{Root: "/a"})
	install.SetSnapshotter("other", &snapshotter.State{Root: "/b"})
	for _, phase := range append([]Phase{""}, phases...) {
		want := storedRecord{2, Record{Install: install}}
		if phase != "" {
			want.Pending = &Transaction{Phase: phase}
		}
		data, err := encode(want.Record)
		must(t, err)
		got, err := decode(data, false)
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("phase %q (-want +got):\n%s", phase, diff)
		}
	}
}
