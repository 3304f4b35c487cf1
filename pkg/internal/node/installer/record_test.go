package installer

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// versionOne is the record of an install on containerd that replaced one file,
// and of an upgrade that was killed before it could restart the runtime.
//
//go:embed testdata/record-v1.json
var versionOne []byte

func TestVersionOneIsReadWhole(t *testing.T) {
	r, err := decodeRecord(versionOne)
	must(t, err)
	again, err := json.MarshalIndent(r, "", " ")
	must(t, err)
	if !bytes.Equal(append(again, '\n'), versionOne) {
		t.Errorf("got:\n%s", again)
	}
}

func TestVersionOneCanBeRemoved(t *testing.T) {
	n := emptyNode(t, onContainerd1)
	r, err := decodeRecord(versionOne)
	must(t, err)
	n.write(recordPath, string(versionOne))
	for _, f := range r.Install.Files {
		if n.write(f.Path, "ours"); f.Replaced {
			n.write(replacedPath(f.Path), "another's")
		}
	}
	n.ok(result.Remove, noRestart)
	if n.has("/opt/kata/bin/containerd-shim-kata-v2") || n.has(recordPath) || n.read("/opt/kata/share/kernel") != "another's" {
		t.Errorf("removal left %q", n.snapshot())
	}
}

func TestUnreadableRecordIsNeverOverwritten(t *testing.T) {
	for content, words := range map[string]string{
		`{"version":2,"install":[]}`: "newer installer",
		`{"version":1,"install":{"files":[{"path":"/opt/kata/../../etc/passwd"}]}}`: "damaged",
		`{"version":1,"pending":{"drop":[{"path":""}]}}`:                            "damaged",
		"": "damaged",
	} {
		n := bootedNode(t, onCRIO)
		n.write(recordPath, content)
		before := n.snapshot()
		for _, action := range []result.Action{result.Apply, result.Verify, result.Remove} {
			n.refused(result.HostError, []string{words}, action, stock(t, "remote"))
		}
		n.wantSnapshot(before)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(versionOne)
	f.Add([]byte(`{"version":1,"pending":{"committed":true,"nydus":true,"restart":true}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decodeRecord(data)
		if err != nil {
			return
		}
		for _, f := range r.Install.orEmpty().Files {
			if !strings.HasPrefix(f.Path, "/opt/kata/") || strings.Contains(f.Path+"/", "/../") {
				t.Fatalf("accepted the file %q", f.Path)
			}
		}
		n := emptyNode(t, onCRIO)
		n.write(recordPath, string(data))
		for _, action := range []result.Action{result.Verify, result.Remove} {
			if outcome := n.run(action, noRestart); !outcome.OK && (outcome.Reason == "" || outcome.Message == "") {
				t.Errorf("%s failed in silence", action)
			}
		}
	})
}
