package installer

import (
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
	"github.com/ccruntime/ccruntime/pkg/internal/node/transaction"
)

func TestUnreadableRecordIsNeverOverwritten(t *testing.T) {
	for content, words := range map[string]string{
		`{"version":3,"install":[]}`:                                                "newer installer",
		`{"version":2,"pending":{"phase":"unknown"}}`:                               "damaged",
		`{"version":1,"install":{"files":[{"path":"/opt/kata/../../etc/passwd"}]}}`: "damaged",
		`{"version":1,"pending":{"drop":[{"path":""}]}}`:                            "damaged",
		"": "damaged",
	} {
		n := bootedNode(t, onCRIO)
		n.write(transaction.RecordPath, content)
		before := n.snapshot()
		for _, action := range []result.Action{result.Apply, result.Verify, result.Remove} {
			n.refused(result.HostError, []string{words}, action, stock(t, "remote"))
		}
		n.wantSnapshot(before)
	}
}

func FuzzRecord(f *testing.F) {
	for _, saved := range savedHosts(f) {
		f.Add([]byte(saved.content(transaction.RecordPath)))
	}
	f.Add([]byte(`{"version":2,"pending":{"phase":"restarting","snapshotters":["nydus"],"restart":true}}`))
	f.Add([]byte(`{"version":1,"pending":{"committed":true,"nydus":true,"restart":true}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		n := emptyNode(t, onCRIO)
		n.write(transaction.RecordPath, string(data))
		s, err := newSession(n.options())
		must(t, err)
		if s.runner.Load() != nil {
			return
		}
		for _, f := range s.runner.Record.Install.OrEmpty().Files {
			if !strings.HasPrefix(f.Path, "/opt/kata/") || strings.Contains(f.Path+"/", "/../") {
				t.Fatalf("accepted the file %q", f.Path)
			}
		}
		for _, action := range []result.Action{result.Verify, result.Remove} {
			if outcome := n.run(action, noRestart); !outcome.OK && (outcome.Reason == "" || outcome.Message == "") {
				t.Errorf("%s failed in silence", action)
			}
		}
	})
}
