package spelling

import "testing"

func TestNearest(t *testing.T) {
	candidates := []string{"payloadImage", "debug", "runtimeClasses"}
	for word, want := range map[string]struct {
		nearest string
		isTypo  bool
	}{
		"PAYLOADIMAGE":  {"payloadImage", true},
		"payload_image": {"payloadImage", true},
		"dbeug":         {"debug", true},
		"runtimeClass":  {"runtimeClasses", true},
		"デバッグ機能":        {"debug", false},
		"depth":         {"debug", false},
	} {
		if nearest, isTypo := Nearest(word, candidates); nearest != want.nearest || isTypo != want.isTypo {
			t.Errorf("%s: got %s, %t, want %v", word, nearest, isTypo, want)
		}
	}
	if _, isTypo := Nearest("a", nil); isTypo {
		t.Error("found a typo with no candidates")
	}
}
