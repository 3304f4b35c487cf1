package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/pkg/render"
)

const customPayload = "installCmd: [/install], uninstallCmd: [/uninstall], preInstall: {image: r.example/pre:1}, postUninstall: {image: r.example/post:1}"

func TestAnImageSetListsEachNeededImageOnce(t *testing.T) {
	payload := "r.example/payload" + digest
	for title, test := range map[string]struct {
		spec, config, installer string
		want                    []string
	}{
		"one image for two fields": {"", "guestKernelImage: r.example/k:1, guestInitrdImage: r.example/k:1",
			installer, []string{installer, "r.example/k:1", payload}},
		"the spec's installer": {"installerImage: r.example/own:1", "", installer, []string{"r.example/own:1", payload}},
		"a canary's image": {"installMethod: DaemonSet, rollout: {canary: {image: r.example/canary:1}}",
			"", installer, []string{"r.example/canary:1", installer, payload}},
		"osnative":         {"", "installType: osnative", installer, []string{installer}},
		"a custom payload": {"", customPayload, "", []string{payload, "r.example/post:1", "r.example/pre:1"}},
	} {
		t.Run(title, func(t *testing.T) {
			want := "apiVersion: mirror.openshift.io/v2alpha1\nkind: ImageSetConfiguration\nmirror:\n" +
				"  additionalImages:\n  - name: " + strings.Join(test.want, "\n  - name: ") + "\n"
			got := mustRender(t, document(test.spec, test.config), render.Options{InstallerImage: test.installer}, render.ImageSet)
			if diff := cmp.Diff(want, string(got.Bytes())); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnImageSetWarnsOfTheDefaultInstaller(t *testing.T) {
	if got := fmt.Sprint(mustRender(t, document("", ""), render.Options{}, render.ImageSet).Warnings); !strings.Contains(got, "--installer-image") {
		t.Errorf("got the warnings %s", got)
	}
}

func TestACustomPayloadHasNoFormatButTheImageSet(t *testing.T) {
	if _, err := renderText(document("", customPayload), render.Options{}, render.ImageSet, render.Manifests); err == nil ||
		!strings.Contains(err.Error(), "custom payload") {
		t.Errorf("got %v", err)
	}
}
