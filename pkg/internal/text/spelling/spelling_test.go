package spelling

import "testing"

func TestNearest(t *testing.T) {
	candidates := []string{"payloadImage", "debug", "runtimeClasses"}
	for word, want := range map[string]struct {
		nearest string
		isSlip  bool
	}{
		"PAYLOADIMAGE":  {"payloadImage", true},
		"payload_image": {"payloadImage", true},
		"dbeug":         {"debug", true},
		"runtimeClass":  {"runtimeClasses", true},
		"depth":         {"debug", false},
	} {
		if nearest, isSlip := Nearest(word, candidates); nearest != want.nearest || isSlip != want.isSlip {
			t.Errorf("%s: got %s, %t, want %v", word, nearest, isSlip, want)
		}
	}
	if _, isSlip := Nearest("a", nil); isSlip {
		t.Error("found a slip with no candidates")
	}
}
